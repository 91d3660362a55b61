#pragma once

#include "context.hpp"
#include "qualify/top_p/kernel_action.hpp"

namespace qualify::runner {

// Runs the kernel that the step's settings name, on a copy of the logits; a kernel that fails gives
// a run with a fault. Or shrinks the action's failures, and saves each in the bundle.
steps::KernelRun run_kernel(const steps::KernelAction& action, const campaign::Step& step,
                            RunContext& context);

}  // namespace qualify::runner
