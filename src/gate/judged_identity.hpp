// Which candidate a run judged, in digests that repeat from run to run.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "qualify/gate/regrade.hpp"

namespace qualify::gate {

// Empty unless one server gave all the candidate's answers, and they can be tied to it.
std::vector<std::string> judged_server(const Run& run, const std::string& profile);

// By kernel step, the digests of its patch, the most telling last. A patch that never ran to its
// end is known by its files alone.
std::map<std::string, std::vector<std::string>> judged_kernels(const Run& run);

}  // namespace qualify::gate
