#include "document.hpp"

#include <fmt/core.h>

#include <nlohmann/json.hpp>
#include <system_error>

#include "qualify/evidence/file.hpp"

namespace qualify::campaign {
namespace {

constexpr std::size_t max_campaign_bytes = 1 << 20;
constexpr std::string_view byte_order_mark = "\xEF\xBB\xBF";

}  // namespace

void refuse(const Source& source, Position position, std::string_view problem,
            std::string_view remedy) {
  Complaints complaints(source);
  complaints.at(position, problem, remedy);
  complaints.raise();
  std::terminate();
}

Json read_document(const std::filesystem::path& file, Source& source) {
  source.file = file.string();
  try {
    source.text = evidence::read_file(file, max_campaign_bytes);
  } catch (const std::system_error& error) {
    throw CampaignError(error.what());
  }
  if (source.text.find('\0') != std::string::npos) {
    throw CampaignError(
        fmt::format("{}:1:1: this is UTF-16 or binary data; save it as UTF-8 text", source.file));
  }
  if (source.text.starts_with(byte_order_mark)) {
    source.text.erase(0, byte_order_mark.size());
  }
  // No TOML file can start with a brace, so the name of the file does not matter.
  const std::size_t first = source.text.find_first_not_of(" \t\r\n");
  return first != std::string::npos && source.text[first] == '{' ? read_json(source)
                                                                 : read_toml(source);
}

}  // namespace qualify::campaign
