// A server's output goes to a file outside the bundle, since a restored incumbent goes on writing
// long after the seal.
#pragma once

#include <vector>

#include "qualify/base/basics.hpp"

namespace qualify::runner {

// Makes it, readable by its owner alone, and says whether it can be written.
bool create_log(const fs::path& log);

// With the secrets masked. Of a long log, only the start and the end. Empty if there is none.
std::string read_server_log(const fs::path& log, const std::vector<std::string>& secrets);

// The end of a log, indented and safe for a terminal.
std::string last_lines(std::string_view log);

}  // namespace qualify::runner
