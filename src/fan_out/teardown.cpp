#include <algorithm>
#include <thread>

#include "direct_jobs.hpp"
#include "phases.hpp"
#include "qualify/host/process.hpp"
#include "rental.hpp"
#include "slurm.hpp"

namespace qualify::fan_out {
namespace {

// scancel succeeds whatever it did, so only the queue can show that the jobs are gone.
std::optional<std::uint64_t> cancel_slurm_jobs(State& state, runner::Progress& progress) {
  double patience = 0;
  for (const campaign::Target& target : state.targets) {
    patience = std::max(patience, target.on_slurm() ? target.teardown_timeout : 0);
  }
  const Clock::time_point deadline = Clock::now() + host::to_duration(patience);
  std::optional<std::uint64_t> left = patience > 0 ? slurm::refresh(state) : 0;
  std::vector<Job*> unfinished;
  for (Job& job : state.jobs) {
    if (!job.ended && !job.id.empty()) {
      unfinished.push_back(&job);
    }
  }
  for (std::chrono::milliseconds pause(100); left != 0U && Clock::now() < deadline;
       pause = std::min<std::chrono::milliseconds>(pause * 3 / 2, std::chrono::seconds(5))) {
    slurm::cancel_all(state);
    std::this_thread::sleep_for(pause);
    left = slurm::refresh(state);
    progress.advance(0, 0);
  }
  // Slurm keeps no record of an array's task that is cancelled while it waits.
  for (Job* job : unfinished) {
    job->state = job->state == forgotten ? "CANCELLED" : job->state;
  }
  return left;
}

}  // namespace

compare::Teardown end_everything(State& state, runner::Progress& progress) noexcept {
  progress.begin(std::ranges::all_of(state.jobs, &Job::ended) ? "Checking that no job is left"
                                                              : "Cancelling the jobs");
  for (Job& job : state.jobs) {
    if (job.state == waiting) {
      job.refusal = "the fan-out ended first";
      job.end(not_submitted);
    }
  }
  std::optional<std::uint64_t> on_slurm;
  std::optional<std::uint64_t> direct;
  progress.or_warn([&] { on_slurm = cancel_slurm_jobs(state, progress); });
  progress.or_warn([&] { direct = cancel_direct_jobs(state); });

  compare::Teardown teardown;
  teardown.jobs_left = on_slurm && direct ? std::optional(*on_slurm + *direct) : std::nullopt;
  for (const campaign::Target& target : state.targets) {
    release(state, target, progress);
  }
  for (const campaign::Target& target : state.targets) {
    if (state.rented.contains(target.name)) {
      teardown.rentals.push_back(await_release(state, target, progress));
    }
  }
  progress.or_warn([&] { state.save(); });
  return teardown;
}

}  // namespace qualify::fan_out
