// The user's own commands for machines that cost money while they exist.
#pragma once

#include "qualify/compare/request.hpp"
#include "qualify/host/process.hpp"
#include "qualify/runner/progress.hpp"
#include "state.hpp"

namespace qualify::fan_out {

// In the campaign's folder, with the names of the target and the fan-out in its environment.
host::Command command_for(const State& state, const campaign::Target& target,
                          std::vector<std::string> arguments);

// Returns what went wrong, if anything did. `give_up` is asked often.
std::string acquire(State& state, const campaign::Target& target,
                    const std::function<bool()>& give_up);

// Once it has succeeded, it is not run again.
void release(State& state, const campaign::Target& target, runner::Progress& progress) noexcept;

// Asks `list` until it shows none, or the time is up.
compare::Rental await_release(const State& state, const campaign::Target& target,
                              runner::Progress& progress) noexcept;

}  // namespace qualify::fan_out
