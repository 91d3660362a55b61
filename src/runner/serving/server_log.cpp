#include <fcntl.h>

#include <boost/algorithm/string/replace.hpp>
#include <fstream>
#include <system_error>

#include "launcher.hpp"
#include "qualify/base/file.hpp"
#include "qualify/base/text.hpp"

namespace qualify::runner {
namespace {

constexpr std::streamsize log_part_bytes = 4 << 20;
constexpr int shown_log_lines = 8;

std::string read_log_part(std::ifstream& file) {
  std::string part(log_part_bytes, '\0');
  part.resize(file.read(part.data(), log_part_bytes).gcount());
  return part;
}

}  // namespace

bool create_log(const fs::path& log) {
  try {
    fs::create_directories(log.parent_path());
    return File(log, O_WRONLY | O_CREAT, 0600).descriptor() >= 0;
  } catch (const std::system_error&) {
    return false;
  }
}

std::string read_server_log(const fs::path& log, const std::vector<std::string>& secrets) {
  std::ifstream file(log, std::ios::binary | std::ios::ate);
  const std::streamsize size = file.tellg();
  file.seekg(0);
  std::string text = read_log_part(file);
  if (size > 2 * log_part_bytes) {
    text += "\n[...]\n";
    file.seekg(size - log_part_bytes);
  }
  text += read_log_part(file);
  for (const std::string& secret : secrets) {
    boost::replace_all(text, secret, "<secret>");
  }
  return text;
}

std::string last_lines(std::string_view log) {
  std::string shown;
  for (int count = 0; count < shown_log_lines && !log.empty(); ++count) {
    log = log.substr(0, log.find_last_not_of("\r\n") + 1);
    const std::size_t start = log.rfind('\n') + 1;
    shown.insert(0, "  | " + visible(log.substr(start)) + (count == 0 ? "" : "\n"));
    log = log.substr(0, start);
  }
  return shown;
}

}  // namespace qualify::runner
