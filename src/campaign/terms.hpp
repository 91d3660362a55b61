#pragma once

#include <string>

#include "qualify/campaign/load.hpp"

namespace qualify::campaign {

// A digest of what a campaign asks of its candidate. Unlike the campaign's own digest, it stays the
// same when the candidate moves to another port or path, or when only the policy changes.
std::string terms_digest(const LoadedCampaign& loaded);

}  // namespace qualify::campaign
