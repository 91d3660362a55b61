#pragma once

#include <string>
#include <utility>
#include <vector>

#include "qualify/gate/decision.hpp"

namespace qualify::report {

// Labelled lines for the earlier runs, the reviews and the approvals.
std::vector<std::pair<std::string, std::string>> trust_lines(const gate::Decision& decision);

}  // namespace qualify::report
