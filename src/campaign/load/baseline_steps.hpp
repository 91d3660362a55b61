// What a campaign takes over from the run that is its incumbent's baseline.
#pragma once

#include "qualify/campaign/load.hpp"

namespace qualify::campaign {

// The incumbent's requests are made as they were then. A document with no steps also gets that
// run's steps, gates and inputs. Does nothing where there is no baseline.
void take_from_baseline(Json& document, const StepKinds& kinds, LoadedCampaign& loaded);

// A plan spells out a default, also for gates that would be refused for having it.
Json gates_as_written(Json gates);

}  // namespace qualify::campaign
