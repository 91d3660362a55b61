// Going on with a run that a signal, a kill or a circumstance cut short.
#pragma once

#include <filesystem>

#include "qualify/runner/run.hpp"

namespace qualify::runner {

// Where the bundle's campaign was read from. Throws InputError if it has no private/ to say.
std::filesystem::path campaign_file_of(const std::filesystem::path& bundle);

// As run_campaign, for the bundle `options.out`, or else the store's latest run of this campaign.
// Throws InputError, and leaves the bundle as it is, if that cannot be resumed.
RunResult resume_campaign(const campaign::LoadedCampaign& loaded, const RunOptions& options,
                          Progress& progress);

}  // namespace qualify::runner
