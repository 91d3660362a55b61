// Holding a server that is up to what an earlier run saw of it.
#pragma once

#include "qualify/runner/verify.hpp"
#include "qualify/steps/recorded_answers.hpp"
#include "serving/server.hpp"

namespace qualify::runner {

// A context that starts nothing and records nothing.
class Onlooker {
 public:
  Onlooker(const campaign::LoadedCampaign& loaded, Progress& progress);

  RunContext& context() { return context_; }

 private:
  Recorder silent_;
  RunContext context_;
};

struct Expected {
  bundle::Identity identity;
  std::string sidecar;  // empty if it is not at hand
  std::vector<steps::RecordedAnswer> answers;
};

// Both throw InputError if the run never saw that profile. The first leaves out the answers.
Expected identity_expected_of(const decide::StoredRun& run, const std::string& profile);
Expected expected_of(const decide::StoredRun& run, const std::string& profile);

Verification compare_identity(const Server& server, const Expected& expected);
// Its answers too.
Verification compare_live(RunContext& context, Server& server, const Expected& expected);

}  // namespace qualify::runner
