// Where the kernel that a step's `stock` or `patch` names is to be found. None of it may be
// published.
#pragma once

#include <optional>
#include <vector>

#include "qualify/base/basics.hpp"
#include "qualify/campaign/load.hpp"
#include "qualify/host/process.hpp"
#include "qualify/kernels/top_p.hpp"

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

}  // namespace qualify::runner
