#pragma once

#include "server.hpp"

namespace qualify::runner {

// Throws TrialFailure if one of the campaign's checks fails even before the trial.
void take_first_snapshot(Stage& stage, const Server& incumbent);

// Gives the host up to `seconds` to be as it was, and journals how it is by then.
void take_last_snapshot(Stage& stage, const Server& incumbent, double seconds);

}  // namespace qualify::runner
