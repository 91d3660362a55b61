#pragma once

#include "qualify/steps/kernel_action.hpp"
#include "stage.hpp"

namespace qualify::runner {

// Runs the kernel that the step's settings name, on a copy of the logits. A kernel that fails gives
// a run with an error.
steps::KernelRun run_kernel(const steps::KernelAction& action, const campaign::Step& step,
                            Stage& stage);

}  // namespace qualify::runner
