// A kernel's shared library is never loaded into the process that keeps the evidence. qualify runs
// itself again, as a command that exchanges .npy files like any other.
#pragma once

#include <optional>
#include <string>
#include <vector>

namespace qualify::runner {

// Takes the whole command line. Gives an exit code if it is that of such a child.
std::optional<int> act_as_kernel_child(const std::vector<std::string>& arguments);

}  // namespace qualify::runner
