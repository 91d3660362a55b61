#pragma once

#include "fan_out/state.hpp"
#include "qualify/gate/drift/request.hpp"
#include "qualify/runner/fan_out.hpp"

namespace qualify::runner::fan_out {

// Checks the targets, as far as that can be done without renting, and makes the folder. Throws
// InputError or CampaignError.
State prepare(const campaign::LoadedCampaign& loaded, const Options& options);

// The rows of each `replay` step, as they were when the fan-out began.
std::map<std::string, std::vector<steps::RowKey>> planned_rows_of(const State& state);

}  // namespace qualify::runner::fan_out
