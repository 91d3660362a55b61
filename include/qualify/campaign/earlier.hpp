// The campaign of an earlier run, for a command that acts on its servers. A plan has only
// commitments to their addresses and commands, so those come from the campaign's file.
#pragma once

#include "qualify/campaign/plan.hpp"

namespace qualify::campaign {

// The file's servers, with a stand-in for its steps: a log or a file of cases may be gone by now.
// Throws InputError if they are not the plan's under `salt`. An empty salt checks nothing.
LoadedCampaign load_servers(const Plan& plan, const fs::path& file, const std::string& salt);

// Those servers with the plan's own steps, gates and inputs, as `amend` leaves them.
LoadedCampaign with_steps_of(const Plan& plan, const LoadedCampaign& servers, const Amend& amend);

}  // namespace qualify::campaign
