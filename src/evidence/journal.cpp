#include "qualify/evidence/journal.hpp"

#include <fcntl.h>
#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "qualify/evidence/digest.hpp"
#include "qualify/evidence/errors.hpp"
#include "qualify/evidence/lines.hpp"

namespace qualify::evidence {

JournalWriter::JournalWriter(const std::filesystem::path& path, std::string plan_sha256)
    : file_(path, O_WRONLY | O_CREAT | O_APPEND), previous_(std::move(plan_sha256)) {
  const std::string text = keep_whole_lines(path);
  bytes_ = text.size();
  for_each_whole_line(text, [&](std::string_view line) { previous_ = sha256(line); });
  sync_folder(std::filesystem::absolute(path).parent_path());
}

void JournalWriter::append(const Record& record, std::int64_t at_ms) {
  Json fields = record_to_json(record);
  fields["at_ms"] = at_ms;
  fields["previous"] = previous_;
  const std::string line = fields.dump(-1, ' ', false, Json::error_handler_t::replace);
  append_line(file_, bytes_, line);
  previous_ = sha256(line);
}

void read_journal(std::string_view text, std::string_view plan_sha256,
                  const std::function<void(const Record&)>& visit) {
  std::string previous(plan_sha256);
  std::size_t number = 0;
  for_each_whole_line(text, [&](std::string_view line) {
    ++number;
    const Json fields = parse_json(line);
    if (fields.at("previous") != previous) {
      throw VerifyError(fmt::format("line {} does not follow from what comes before it", number));
    }
    previous = sha256(line);
    visit(record_from_json(fields));
  });
}

}  // namespace qualify::evidence
