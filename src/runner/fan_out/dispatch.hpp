#pragma once

#include "fan_out/state.hpp"
#include "qualify/runner/progress.hpp"

namespace qualify::runner::fan_out {

// Rents, submits, and follows the jobs until all have ended or a signal comes. A target's machines
// are given back as soon as its own jobs have ended.
void dispatch(State& state, Progress& progress);

}  // namespace qualify::runner::fan_out
