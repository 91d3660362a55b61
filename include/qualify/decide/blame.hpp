// Tells a bad candidate from a run that could not tell.
#pragma once

#include "qualify/decide/decision.hpp"

namespace qualify::decide {

// Whether one of the decision's reasons is something that the candidate was seen to do wrong, as
// against something that the run failed to show.
bool counts_against_candidate(const Finding& finding, const Decision& decision);

}  // namespace qualify::decide
