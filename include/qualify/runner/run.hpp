#pragma once

#include <filesystem>
#include <optional>
#include <string>

#include "qualify/campaign/load.hpp"
#include "qualify/gate/decision.hpp"
#include "qualify/runner/progress.hpp"

namespace qualify::runner {

struct RunOptions {
  std::filesystem::path out;  // the bundle; empty: a new folder in the store
  std::filesystem::path store;
  std::filesystem::path key_file;
  bool smoke = false;
};

struct RunResult {
  std::filesystem::path bundle;
  // Absent if the evidence could not be written or read back.
  std::optional<gate::Decision> decision;
  int signal = 0;
  bool can_be_resumed = false;
  // Not empty if the incumbent is not back: what a person must do about it.
  std::string call_for_help;
};

// For a campaign that has passed check_on_this_host().
// Throws only before anything has been started. After that, whatever goes wrong ends in restoration
// and, where the disk allows, a sealed bundle. SIGINT, SIGTERM and SIGHUP are caught from here on.
RunResult run_campaign(const campaign::LoadedCampaign& loaded, const RunOptions& options,
                       Progress& progress);

}  // namespace qualify::runner
