// A decision for a terminal, a pull request or a CI dashboard.
#pragma once

#include <string>

#include "qualify/gate/decision.hpp"

namespace qualify::report {

std::string decision_text(const gate::Decision& decision, bool colour);
std::string decision_markdown(const gate::Decision& decision);
std::string decision_junit(const gate::Decision& decision);

}  // namespace qualify::report
