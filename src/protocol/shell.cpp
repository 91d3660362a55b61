#include "qualify/protocol/shell.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace qualify::protocol {
namespace {

std::string shell_word(const std::string& word) {
  const auto plain = [](unsigned char letter) {
    return std::isalnum(letter) != 0 ||
           std::string_view("-_./:=,@+").find(static_cast<char>(letter)) != std::string::npos;
  };
  const auto printable = [](unsigned char letter) { return letter >= ' ' && letter < 0x7F; };
  if (!word.empty() && std::ranges::all_of(word, plain)) {
    return word;
  }
  if (std::ranges::all_of(word, printable) && word.find('\'') == std::string::npos) {
    return "'" + word + "'";
  }
  std::string quoted = "$'";
  for (const char letter : word) {
    if (letter == '\'' || letter == '\\') {
      quoted += '\\';
    }
    quoted += printable(letter) ? std::string(1, letter)
                                : fmt::format("\\x{:02x}", static_cast<unsigned char>(letter));
  }
  return quoted + "'";
}

}  // namespace

std::string shell_line(const std::vector<std::string>& arguments) {
  std::string line;
  for (const std::string& argument : arguments) {
    line += (line.empty() ? "" : " ") + shell_word(argument);
  }
  return line;
}

}  // namespace qualify::protocol
