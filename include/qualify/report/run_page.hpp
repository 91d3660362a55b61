#pragma once

#include <string>

#include "qualify/gate/decision.hpp"
#include "qualify/gate/regrade.hpp"

namespace qualify::report {

// One HTML page that needs nothing else. Its size does not grow with the number of attempts.
std::string run_page(const gate::Run& run, const gate::Decision& decision);

}  // namespace qualify::report
