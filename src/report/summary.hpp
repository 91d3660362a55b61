// The parts of a decision that every format for people shows.
#pragma once

#include <string>
#include <utility>
#include <vector>

#include "qualify/gate/decision.hpp"
#include "table.hpp"

namespace qualify::report {

// The profiles side by side: each step's passes, its headline metrics and any that is gated.
Table results_table(const gate::Decision& decision);
Table gates_table(const gate::Decision& decision);

bool is_withheld(const gate::Decision& decision, const std::string& step);

// "at least 0.95 x incumbent".
std::string gate_limits(const campaign::Gate& gate);

// Labelled lines: comparisons, restoration, what is untested, the signer.
std::vector<std::pair<std::string, std::string>> circumstances(const gate::Decision& decision);

// "speed: MESSAGE", and "gate_failed, candidate".
std::string finding_text(const gate::Finding& finding);
std::string finding_tag(const gate::Finding& finding);

std::string verdict_line(const gate::Decision& decision);

}  // namespace qualify::report
