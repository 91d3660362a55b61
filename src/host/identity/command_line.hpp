// A server's arguments, read without knowing its grammar.
#pragma once

#include <vector>

#include "qualify/base/basics.hpp"

namespace qualify::host {

inline constexpr const char* positional_name = "positional";

struct Argument {
  std::string name;   // a canonical flag, or positional_name
  std::string value;  // empty for a bare flag; secrets masked
};

struct CommandLine {
  // What an interpreter was told to run: at most one of the two.
  std::string script;
  std::string module;
  // An interpreter that seems to run nothing has replaced its arguments with a title.
  bool overwritten = false;

  std::vector<Argument> arguments;  // in order
  std::vector<std::string> masked;  // every word, fit for the sidecar
};

CommandLine parse_command_line(const fs::path& executable, const std::vector<std::string>& words);

}  // namespace qualify::host
