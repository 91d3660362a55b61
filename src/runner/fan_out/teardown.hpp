#pragma once

#include "fan_out/state.hpp"
#include "qualify/gate/drift/request.hpp"
#include "qualify/runner/progress.hpp"

namespace qualify::runner::fan_out {

// Cancels what still runs, gives back what was rented, and then asks what is left. It looks at no
// signal, and one part that fails keeps no other from being tried.
gate::drift::Teardown end_everything(State& state, Progress& progress) noexcept;

}  // namespace qualify::runner::fan_out
