// Holding a server that is up to what an earlier run saw of it.
#pragma once

#include "qualify/runner/verify.hpp"
#include "qualify/steps/recorded_answers.hpp"
#include "serving/server.hpp"

namespace qualify::runner {

struct Expected {
  bundle::Identity identity;
  std::string sidecar;  // empty if it is not at hand
  std::vector<steps::RecordedAnswer> answers;
};

// Throws InputError if the run never saw that profile.
Expected expected_of(const decide::StoredRun& run, const std::string& profile);

Verification compare_identity(const Server& server, const Expected& expected);
// Its answers too.
Verification compare_live(RunContext& context, Server& server, const Expected& expected);

}  // namespace qualify::runner
