#pragma once

#include "qualify/steps/action.hpp"
#include "serving/server.hpp"

namespace qualify::runner {

// Runs a `command` step's harness against the server, and keeps its log and results as sidecars.
// Nothing that it started outlives the call. Throws Interrupted on a signal.
steps::HarnessRun run_harness(const campaign::Step& step, Server& server, RunContext& context);

}  // namespace qualify::runner
