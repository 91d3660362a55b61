#pragma once

#include <string>
#include <vector>

namespace qualify::protocol {

// An argument list for a person to paste into bash. qualify itself never runs a shell.
std::string shell_line(const std::vector<std::string>& arguments);

}  // namespace qualify::protocol
