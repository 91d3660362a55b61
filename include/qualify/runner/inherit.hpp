// A candidate that is a changed copy of the running incumbent.
#pragma once

#include "qualify/campaign/load.hpp"
#include "qualify/host/launch.hpp"

namespace qualify::runner {

// Throws InputError, saying why, if its launch cannot be read.
host::RunningServer running_incumbent(const std::string& url);

// Sets the `command`, `environment` and `unset` by which a profile that inherits from `base` has
// that launch.
void set_launch(campaign::Access& access, const host::Launch& base, const host::Launch& launch);

// What such a profile runs.
host::Command inherited_command(const host::RunningServer& incumbent,
                                const campaign::Access& access);

}  // namespace qualify::runner
