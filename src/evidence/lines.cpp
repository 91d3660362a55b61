#include "qualify/evidence/lines.hpp"

#include <unistd.h>

#include <string>
#include <system_error>
#include <tuple>

namespace qualify::evidence {

void append_line(const File& file, std::uint64_t& size, std::string_view line) {
  try {
    file.write(std::string(line) + '\n');
  } catch (const std::system_error&) {
    std::ignore = ::ftruncate(file.descriptor(), static_cast<off_t>(size));
    throw;
  }
  size += line.size() + 1;
}

std::string keep_whole_lines(const std::filesystem::path& path) {
  std::string text = read_file(path);
  text.resize(text.rfind('\n') + 1);
  std::filesystem::resize_file(path, text.size());
  return text;
}

void for_each_whole_line(std::string_view text,
                         const std::function<void(std::string_view)>& visit) {
  for (auto end = text.find('\n'); end != std::string_view::npos; end = text.find('\n')) {
    visit(text.substr(0, end));
    text.remove_prefix(end + 1);
  }
}

}  // namespace qualify::evidence
