// Which candidate a run judged, in digests that repeat from run to run.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "qualify/decide/stored_run.hpp"

namespace qualify::decide {

// Empty unless one server gave all the candidate's answers, and they can be tied to it.
std::vector<std::string> judged_server(const StoredRun& run, const std::string& profile);

// By kernel step, the digests of its patch, the most telling last. A patch that never ran to its
// end is known by its files alone.
std::map<std::string, std::vector<std::string>> judged_kernels(const StoredRun& run);

}  // namespace qualify::decide
