#include "targets.hpp"

#include <sys/mman.h>
#include <unistd.h>

#include <boost/algorithm/string/split.hpp>

namespace qualify::fuzz {

std::vector<std::string> split_at(char separator, std::string_view text) {
  std::vector<std::string> parts;
  return boost::split(parts, text, [separator](char byte) { return byte == separator; });
}

std::string as_a_file(std::string_view bytes) {
  static const int file = ::memfd_create("input", MFD_CLOEXEC);
  require(::ftruncate(file, 0) == 0 &&
              ::pwrite(file, bytes.data(), bytes.size(), 0) == std::ssize(bytes),
          "the input is written");
  return "/proc/self/fd/" + std::to_string(file);
}

}  // namespace qualify::fuzz
