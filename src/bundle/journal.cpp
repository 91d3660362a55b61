#include "qualify/bundle/journal.hpp"

#include <fcntl.h>

#include <istream>
#include <nlohmann/json.hpp>

#include "qualify/base/digest.hpp"
#include "qualify/base/errors.hpp"
#include "qualify/base/json_fields.hpp"
#include "qualify/bundle/records.hpp"

namespace qualify::bundle {

JournalWriter::JournalWriter(const fs::path& path, std::string plan_sha256)
    : file_(path, O_WRONLY | O_CREAT | O_APPEND), previous_(std::move(plan_sha256)) {
  const std::string text = keep_whole_lines(path);
  bytes_ = text.size();
  for_each_whole_line(text, [&](std::string_view line) { previous_ = sha256(line); });
  sync_folder(fs::absolute(path).parent_path());
}

void JournalWriter::append(const Record& record, std::int64_t at_ms) {
  Json fields = record_to_json(record);
  fields["at_ms"] = at_ms;
  fields["previous"] = previous_;
  const std::string line = json_line(fields);
  append_line(file_, bytes_, line);
  previous_ = sha256(line);
}

std::string read_journal(std::istream& text, std::string_view plan_sha256,
                         const std::function<void(const Record&)>& visit) {
  const auto buffer = std::make_unique_for_overwrite<char[]>(max_record_bytes + 1);
  Sha256 whole;
  std::string previous(plan_sha256);
  std::size_t number = 1;
  for (; text.getline(buffer.get(), max_record_bytes + 1) && !text.eof(); ++number) {
    const std::string_view line(buffer.get(), text.gcount() - 1);
    const Json fields = parse_json(line);
    if (fields.at("previous") != previous) {
      throw VerifyError("line {} does not follow from what comes before it", number);
    }
    previous = sha256(line);
    whole.update(line);
    whole.update("\n");
    visit(record_from_json(fields));
  }
  if (!text.eof()) {
    throw VerifyError("line {} cannot be read, or is longer than {} bytes", number,
                      max_record_bytes);
  }
  whole.update({buffer.get(), static_cast<std::size_t>(text.gcount())});
  return whole.hex();
}

QUALIFY_JSON_FIELDS(FileReference, name, sha256)
QUALIFY_JSON_FIELDS(PhaseEntered, phase)
QUALIFY_JSON_FIELDS(ChangeIntended, profile, change)
QUALIFY_JSON_FIELDS(ChangeEnded, profile, change, succeeded, seconds)
QUALIFY_JSON_FIELDS(TrialEnded, profile, step)
QUALIFY_JSON_FIELDS(IdentityObserved, profile, moment, file)
QUALIFY_JSON_FIELDS(StateObserved, profile, moment, ready, requests_in_progress, stop_pending)
QUALIFY_JSON_FIELDS(MemoryObserved, profile, file)
QUALIFY_JSON_FIELDS(ActionsStarted, step, profile, count)
QUALIFY_JSON_FIELDS(ReceiptWritten, file)
QUALIFY_JSON_FIELDS(FailureObserved, profile, cause, message)
QUALIFY_JSON_FIELDS(RunEnded, signal)
QUALIFY_JSON_FIELDS(SnapshotTaken, moment, file)
QUALIFY_JSON_FIELDS(OwnerVerified, role, owner)
QUALIFY_JSON_FIELDS(StartupObserved, profile, free_mib, weights_mib, kv_mib, kv_tokens,
                    offloaded_mib, gpu_layers, total_layers)
QUALIFY_JSON_FIELDS(PageCacheReclaimed, profile, skipped_because, cached_before_mib,
                    cached_later_mib, free_before_mib, free_later_mib, ready_later)
QUALIFY_JSON_FIELDS(RunResumed, at)

void to_json(Json& out, const RunReopened&) {
  out = Json::object();
}

void from_json(const Json&, RunReopened&) {}

void to_json(Json& out, const Switched&) {
  out = Json::object();
}

void from_json(const Json&, Switched&) {}

Json record_to_json(const Record& record) {
  return tagged_to_json(record);
}

Record record_from_json(const Json& fields) {
  return tagged_from_json<Record>(fields);
}

QUALIFY_JSON_FIELDS(Receipt, step, profile, plan_sha256, identity_digest, reused_digests, executor,
                    observation_count, segments)

QUALIFY_JSON_FIELDS(MemorySeries, scope, at_ms, mib, fresh_mib)

}  // namespace qualify::bundle
