// The keys under [policy] that concern reruns, reviews and approvals.
#pragma once

#include <vector>

#include "qualify/campaign/campaign.hpp"
#include "qualify/campaign/complaints.hpp"
#include "qualify/campaign/keys.hpp"

namespace qualify::campaign {

std::vector<Key> trust_policy_keys();
void read_trust_policy(const Value& policy, Campaign& campaign);
void check_trust_policy(const Campaign& campaign, Complaints& complaints);

}  // namespace qualify::campaign
