// The keys of a campaign, but for those of each step kind.
#pragma once

#include <vector>

#include "qualify/campaign/keys.hpp"
#include "qualify/campaign/step_kind.hpp"

namespace qualify::campaign {

Shape campaign_shape(const StepKinds& kinds);

// The keys that every step of this kind takes, and then the kind's own.
std::vector<Key> step_keys(const StepKind& kind);

}  // namespace qualify::campaign
