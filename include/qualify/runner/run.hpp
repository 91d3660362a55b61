#pragma once

#include <chrono>
#include <optional>

#include "qualify/base/basics.hpp"
#include "qualify/campaign/plan.hpp"
#include "qualify/decide/decision.hpp"
#include "qualify/runner/progress.hpp"

namespace qualify::runner {

struct RunOptions {
  fs::path out;  // the bundle; empty: a new folder in the store
  fs::path store;
  fs::path key_file;
  bool smoke = false;
  bool keep_campaign = false;    // it has no file, so the bundle is given one
  std::optional<double> budget;  // in seconds, in place of the campaign's
  std::chrono::steady_clock::time_point began;
  bool record = false;  // the incumbent alone, outside any store
  std::optional<campaign::Errand> errand;
};

struct RunResult {
  fs::path bundle;
  // Absent if the evidence could not be written or read back.
  std::optional<decide::Decision> decision;
  int signal = 0;
  bool switched = false;
  // Not empty if the incumbent is not back: what a person must do about it.
  std::string call_for_help;
};

// For a campaign that has passed check_on_this_host().
// Throws only before anything has been started. After that, whatever goes wrong ends in restoration
// and, where the disk allows, a sealed bundle. SIGINT, SIGTERM and SIGHUP are caught from here on.
RunResult run_campaign(const campaign::LoadedCampaign& loaded, const RunOptions& options,
                       Progress& progress);

// Going on with a run that a signal, a kill or a circumstance cut short.

// The campaign that the bundle was run from. Throws InputError if it has no private/ to say where.
campaign::LoadedCampaign campaign_to_resume(const fs::path& bundle);

// As run_campaign, for the bundle `options.out`, or else the store's latest run of this campaign.
// Throws InputError, and leaves the bundle as it is, if that cannot be resumed.
RunResult resume_campaign(const campaign::LoadedCampaign& loaded, const RunOptions& options,
                          Progress& progress);

// Finishing the restoration of a run that could not do so itself.

struct Recovery {
  bool was_needed = false;
  // Not empty if the incumbent is still not back: what a person must do about it.
  std::string call_for_help;
  std::string outcome;  // of a switch: which of the two serves
};

// Stops what the run started, brings the incumbent back, and seals the bundle if it has no seal.
// Safe to repeat. Throws InputError while the run is still going. `here` says that this
// is the run's machine, although its name has changed.
Recovery recover(const fs::path& bundle, Progress& progress, bool here = false);

// The guardian's wait: returns once the run has ended, however it ends.
void outlive_run(const fs::path& bundle);

}  // namespace qualify::runner
