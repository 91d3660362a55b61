// Two forms of a checked campaign: the one that is published, and the one that is hashed.
#pragma once

#include <string>

#include "qualify/campaign/load.hpp"
#include "qualify/campaign/step_kind.hpp"

namespace qualify::campaign {

// With a commitment under `salt` in place of each value that is not public.
Json public_form(const Json& data, const std::string& salt, const StepKinds& kinds);

// Less each key that has its default, so that the campaign's digest stays the same when a later
// version adds a key.
Json without_defaults(const Json& data, const StepKinds& kinds);

// A digest of what a campaign asks of its candidate. Unlike the campaign's own digest, it stays the
// same when the candidate moves to another port or path, or when only the policy changes.
// With a `variant`, the other variants are left out.
std::string terms_digest(const LoadedCampaign& loaded, const std::string& variant = "");

}  // namespace qualify::campaign
