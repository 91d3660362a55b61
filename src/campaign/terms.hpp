#pragma once

#include <string>

#include "qualify/campaign/load.hpp"

namespace qualify::campaign {

// A digest of what a campaign asks of its candidate. Unlike the campaign's own digest, it stays the
// same when the candidate moves to another port or path, or when only the policy changes.
// With a `variant`, the other variants are left out.
std::string terms_digest(const LoadedCampaign& loaded, const std::string& variant = "");

}  // namespace qualify::campaign
