// What a campaign needs of this machine.
#pragma once

#include <cstdint>
#include <map>
#include <string>

#include "qualify/campaign/load.hpp"

namespace qualify::runner {

// Looks at its URLs, programs, shards and keys, and starts nothing. Throws campaign::CampaignError.
// Returns the size of each profile's declared files.
std::map<std::string, std::uint64_t> check_on_this_host(const campaign::LoadedCampaign& loaded);

// Refuses a gate that cannot fail, a limit that nothing reads, and a server tried against itself.
// Throws campaign::CampaignError.
void check_strength(const campaign::LoadedCampaign& loaded);

}  // namespace qualify::runner
