#pragma once

#include "qualify/campaign/campaign.hpp"

namespace qualify::campaign {

// From data that has passed campaign_shape(), with or without its private values.
Campaign typed_campaign(const Value& data, const StepKinds& kinds);

// The JSON pointer to a profile's table.
std::string pointer_to(const Profile& profile);

}  // namespace qualify::campaign
