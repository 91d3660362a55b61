// The keys of a campaign, but for those of each step kind.
#pragma once

#include <vector>

#include "qualify/campaign/campaign.hpp"
#include "qualify/campaign/complaints.hpp"
#include "qualify/campaign/keys.hpp"
#include "qualify/campaign/step_kind.hpp"

namespace qualify::campaign {

Shape campaign_shape(const StepKinds& kinds);

// The keys that every step of this kind takes, and then the kind's own.
std::vector<Key> step_keys(const StepKind& kind);

// The keys under [policy] that concern reruns, reviews and approvals.

std::vector<Key> trust_policy_keys();
void read_trust_policy(const Value& policy, Campaign& campaign);
void check_trust_policy(const Campaign& campaign, Complaints& complaints);

}  // namespace qualify::campaign
