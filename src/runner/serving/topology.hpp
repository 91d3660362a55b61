#pragma once

#include "context.hpp"

namespace qualify::runner {

// Journals who owns the evaluation, once it is sure that this host does, and that each profile is
// served where the topology allows. Throws TrialFailure. Does nothing where there is no topology.
void verify_owners(RunContext& context);

}  // namespace qualify::runner
