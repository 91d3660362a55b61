// Reads as much of a shell's script as a launch needs. It runs nothing.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "process/procfs.hpp"

namespace qualify::host {

struct ShellCommand {
  std::vector<std::string> words;  // less `exec`, assignments and redirections
  Environment environment;
  fs::path folder;
  bool has_unseen_variables = false;  // as under a pod's envFrom
  bool writes_a_file = false;         // with what it prints, or may do so through a pipe
};

// The simple commands, in the order of the text, whatever branch they are in. `start` has the
// script's arguments from $1 on, and the variables and folder that it begins with. What only
// running it could tell, such as $(...), keeps its dollar sign.
std::vector<ShellCommand> commands_of_script(std::string_view script, ShellCommand start);

}  // namespace qualify::host
