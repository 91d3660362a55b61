// The launch that a bisection's variants begin from, and what the refused candidate changed in it.
#pragma once

#include "qualify/decide/stored_run.hpp"
#include "qualify/host/launch.hpp"
#include "qualify/stats/culprits.hpp"

namespace qualify::runner {

struct Launches {
  host::Launch inherited;  // the incumbent's process has it; empty if it is a command
  host::Launch base;
  std::vector<host::LaunchSetting> changes;

  // Makes a profile the incumbent with those changes.
  void give(campaign::Access& access, const stats::Subset& subset) const;
};

// Throws InputError if the two launches are not known, or do not differ.
Launches launches_in(const decide::StoredRun& run, const campaign::LoadedCampaign& servers,
                     const campaign::Profile& candidate);

}  // namespace qualify::runner
