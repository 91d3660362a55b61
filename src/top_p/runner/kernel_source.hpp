// Where the kernel that a step's `stock` or `patch` names is to be found. None of it may be
// published.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "context.hpp"
#include "qualify/base/basics.hpp"
#include "qualify/campaign/load.hpp"
#include "qualify/host/process.hpp"
#include "qualify/kernels/top_p.hpp"
#include "qualify/top_p/kernel_action.hpp"

namespace qualify::runner {

struct KernelSource {
  std::optional<kernels::Kernel> built_in;
  fs::path library;             // absolute; empty for a command
  host::Command command;        // a library has only the folder and the environment
  std::vector<fs::path> files;  // as declared, and absolute
};

KernelSource kernel_source(const campaign::Value& setting, const fs::path& folder);

// As steps::KernelIdentity::files lists them. Throws std::runtime_error if one has gone.
std::vector<fs::path> files_of_kernel(const KernelSource& source);

// Complains of each outside kernel that could not be started on this machine.
void check_kernels(const campaign::LoadedCampaign& loaded, campaign::Complaints& complaints);

// Runs an outside kernel once, in a child process, so that nothing it does can harm the run.

struct KernelCall {
  steps::KernelRun run;       // all but its rows and their digest
  std::vector<float> output;  // without padding; empty after a fault
  std::string log;            // private: what the kernel printed, its build facts and its files
};

// Throws Interrupted if a signal ends it.
KernelCall call_outside_kernel(const KernelSource& source, const top_p::Problem& problem,
                               double timeout_seconds, const RunContext& context);

// Runs the kernel that the step's settings name, on a copy of the logits; a kernel that fails gives
// a run with a fault. Or shrinks the action's failures, and saves each in the bundle.
steps::KernelRun run_kernel(const steps::KernelAction& action, const campaign::Step& step,
                            RunContext& context);

}  // namespace qualify::runner
