// Slurm, through sbatch, squeue and scancel. Jobs are found by the fan-out's label, so one that was
// submitted a moment before a kill is found too.
#pragma once

#include <span>

#include "state.hpp"

namespace qualify::fan_out::slurm {

// What sbatch says against such a job; empty if it would take it.
std::string objection(const campaign::Target& target);

// The jobs of one run, as an array if there are several. Returns sbatch's complaint, if it has one.
std::string submit(const State& state, std::span<Job> run);

// Brings the submitted jobs up to date, and cancels any that was requeued. Returns how many of the
// fan-out's jobs have not ended; nothing if Slurm did not answer.
std::optional<std::uint64_t> refresh(State& state);

void cancel(const Job& job);
void cancel_all(const State& state);

}  // namespace qualify::fan_out::slurm
