// Putting an approved candidate in the incumbent's place, and taking that back.
#pragma once

#include "qualify/runner/run.hpp"
#include "qualify/runner/undo_log.hpp"
#include "qualify/runner/verify.hpp"

namespace qualify::runner {

struct SwitchResult {
  RunResult run;        // whose bundle is the record; it has none if there was nothing to do
  std::string outcome;  // which of the two serves
  std::string url;      // of that one
  std::optional<Verification> verification;
};

// For an approved run. Throws InputError, with nothing changed, unless the two are services.
SwitchResult switch_to(const decide::StoredRun& approved, const std::string& candidate,
                       const campaign::LoadedCampaign& servers, RunOptions options,
                       Progress& progress);

// The latest switch that stands, of that bundle if one is named. Throws InputError if there is
// none, or if it is not clear which is meant.
Undo switch_to_reverse(const fs::path& bundle);

SwitchResult switch_back(const Undo& earlier, RunOptions options, Progress& progress);

}  // namespace qualify::runner
