// What a campaign needs of this machine.
#pragma once

#include "qualify/campaign/load.hpp"
#include "qualify/decide/forecast.hpp"
#include "qualify/runner/progress.hpp"

namespace qualify::runner {

// Looks at its URLs, programs, shards and keys, and starts nothing. Throws campaign::CampaignError.
void check_on_this_host(const campaign::LoadedCampaign& loaded);

// Refuses a gate that cannot fail, a limit that nothing reads, and a server tried against itself.
// Throws campaign::CampaignError.
void check_strength(const campaign::LoadedCampaign& loaded);

// Times three requests on each profile that is serving on this host, and takes the starts and stops
// from the latest runs in the store.
decide::Paces measure_paces(const campaign::LoadedCampaign& loaded, const fs::path& store,
                            Progress& progress);

}  // namespace qualify::runner
