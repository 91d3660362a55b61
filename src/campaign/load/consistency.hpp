// The checks that involve more than one key.
#pragma once

#include "qualify/campaign/campaign.hpp"
#include "qualify/campaign/complaints.hpp"
#include "qualify/campaign/value.hpp"

namespace qualify::campaign {

// These two need the private values, so they are for a user's file only.
void check_profiles(const Campaign& campaign, const Value& data, Complaints& complaints);
void check_snapshot(const Campaign& campaign, const Value& data, Complaints& complaints);

void check_steps_and_gates(const Campaign& campaign, const Inputs& inputs, Complaints& complaints);

}  // namespace qualify::campaign
