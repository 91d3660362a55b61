#pragma once

#include "serving/server.hpp"

namespace qualify::runner {

// Throws TrialFailure if one of the campaign's checks fails even before the trial.
void take_first_snapshot(RunContext& context, const Server& incumbent);

// What a resumed run must find as the interrupted one did, lest it take damage for the baseline.
std::vector<std::string> lasting_changes(RunContext& context, const bundle::Snapshot& earlier);

// Gives the host up to `seconds` to be as it was, and journals how it is by then. Returns what is
// not as it was, in words for the operator.
std::vector<std::string> take_last_snapshot(RunContext& context, const Server& incumbent,
                                            double seconds);

}  // namespace qualify::runner
