// An incumbent that is not there: an earlier run's answers are played to its steps, and become this
// run's own observations. So the new bundle can be checked without the old one.
#pragma once

#include "context.hpp"

namespace qualify::runner {

// Verifies the baseline, and that it has all that the campaign would ask of an incumbent. Throws
// InputError, or VerifyError. Nothing for a campaign with no baseline.
std::optional<campaign::BaselineFacts> check_baseline(const campaign::LoadedCampaign& loaded);

// Records the incumbent's identity and its part of each step, unless an earlier process has.
void play_baseline(RunContext& context);

}  // namespace qualify::runner
