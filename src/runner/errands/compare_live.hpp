#pragma once

#include "qualify/runner/verify.hpp"
#include "serving/server.hpp"

namespace qualify::runner {

// Both take a server that is up, and hold it to what `profile` was in the run.

Verification compare_identity(const Server& server, const decide::StoredRun& run,
                              const std::string& profile);
// Its answers too.
Verification compare_live(RunContext& context, Server& server, const decide::StoredRun& run,
                          const std::string& profile);

}  // namespace qualify::runner
