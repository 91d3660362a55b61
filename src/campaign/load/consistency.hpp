// The checks that involve more than one key.
#pragma once

#include "qualify/campaign/campaign.hpp"
#include "qualify/campaign/complaints.hpp"
#include "qualify/campaign/load.hpp"
#include "qualify/campaign/value.hpp"

namespace qualify::campaign {

// These two need the private values, so they are for a user's file only.
void check_profiles(const Campaign& campaign, const Value& data, Complaints& complaints);
void check_snapshot(const Campaign& campaign, const Value& data, Complaints& complaints);

void check_steps_and_gates(const Campaign& campaign, const Inputs& inputs, Complaints& complaints);

// Checks a document in every way, and fills in the rest of `loaded`, which has its source and
// folder.
void check_loaded(LoadedCampaign& loaded, Json document, const StepKinds& kinds, Paths paths);

}  // namespace qualify::campaign
