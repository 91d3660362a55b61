#include "qualify/bundle/journal.hpp"

#include <fcntl.h>

#include <istream>
#include <nlohmann/json.hpp>

#include "qualify/base/digest.hpp"
#include "qualify/base/errors.hpp"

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
      throw VerifyError(fmt::format("line {} does not follow from what comes before it", number));
    }
    previous = sha256(line);
    whole.update(line);
    whole.update("\n");
    visit(record_from_json(fields));
  }
  if (!text.eof()) {
    throw VerifyError(fmt::format("line {} cannot be read, or is longer than {} bytes", number,
                                  max_record_bytes));
  }
  whole.update({buffer.get(), static_cast<std::size_t>(text.gcount())});
  return whole.hex();
}

}  // namespace qualify::bundle
