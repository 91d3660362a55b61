// Whether a live server is one that a run saw.
#pragma once

#include "qualify/campaign/load.hpp"
#include "qualify/decide/stored_run.hpp"
#include "qualify/runner/progress.hpp"

namespace qualify::runner {

struct Verification {
  std::string obstacle;  // why nothing could be compared
  std::string url;
  std::string unseen;  // why identities could not be compared; empty if they were
  std::vector<std::string> other_identity;
  std::vector<std::string> private_differences;  // those that the list above withholds
  std::size_t answers_asked = 0;
  std::vector<std::string> other_answers;

  std::vector<std::string> differences() const;
  std::string json_text() const;
};

struct LiveServer {
  std::string url;  // empty: the candidate's own, or else the incumbent's
  std::string model;
  std::string api_key_env;
  double wait_seconds = 0;
};

// `servers` are the run's own, if they can be had. It starts nothing, and writes nothing.
Verification verify_server(const decide::StoredRun& run, const std::string& profile,
                           const std::optional<campaign::LoadedCampaign>& servers,
                           const LiveServer& live, Progress& progress);

}  // namespace qualify::runner
