// Runs an outside kernel once, in a child process, so that nothing it does can harm the run.
#pragma once

#include <string>
#include <vector>

#include "context.hpp"
#include "kernel_source.hpp"
#include "qualify/top_p/kernel_action.hpp"

namespace qualify::runner {

struct KernelCall {
  steps::KernelRun run;       // all but its rows and their digest
  std::vector<float> output;  // without padding; empty after a fault
  std::string log;            // private: what the kernel printed, its build facts and its files
};

// Throws Interrupted if a signal ends it.
KernelCall call_outside_kernel(const KernelSource& source, const top_p::Problem& problem,
                               double timeout_seconds, const RunContext& context);

}  // namespace qualify::runner
