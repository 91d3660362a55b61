#include "direct_jobs.hpp"

#include <algorithm>

#include "qualify/bundle/layout.hpp"
#include "rental.hpp"

namespace qualify::fan_out {

namespace {

// Ending `ssh` or `docker exec` need not end what it started. A seal shows that the run has ended,
// and so does the release of a rented machine.
bool may_run_on(const State& state, const Job& job) {
  const campaign::Target& target = state.target_of(job);
  return !target.on_slurm() && !target.is_rented() &&
         (job.state == "CANCELLED" || job.state == "TIMEOUT") && exists(state.log_of(job)) &&
         !exists(state.bundle_of(job) / bundle::layout::seal(1));
}

}  // namespace

void DirectJobs::start(const campaign::Target& target, Job& job) {
  std::vector<std::string> arguments = target.via;
  append(arguments, state_.run_command(job));
  host::Command command = command_for(state_, target, arguments);
  command.environment["QUALIFY_BUNDLE"] = state_.bundle_of(job);
  command.log = state_.log_of(job);
  command.tree_tag = state_.trees.at(target.name);
  job.state = "RUNNING";
  running_[target.name] = {&job, std::make_unique<host::DetachedProcess>(command), Clock::now()};
}

void DirectJobs::advance(const campaign::Target& target) {
  if (const auto found = running_.find(target.name); found != running_.end()) {
    const auto& [job, process, began] = found->second;
    if (const std::optional<host::ExitStatus> status = process->poll()) {
      job->exit_code = status->code;
      job->end(status->succeeded() ? "COMPLETED" : "FAILED");
    } else if (target.time_limit && Clock::now() - began > host::to_duration(*target.time_limit)) {
      process->end(host::to_duration(target.teardown_timeout));
      job->end("TIMEOUT");
    } else {
      return;
    }
    running_.erase(found);
  }
  const auto next = std::ranges::find_if(state_.jobs, [&](const Job& job) {
    return job.target == target.name && job.state == "PENDING";
  });
  if (next != state_.jobs.end()) {
    start(target, *next);
  }
}

std::uint64_t cancel_direct_jobs(State& state) {
  std::uint64_t left = 0;
  for (const campaign::Target& target : state.targets) {
    if (!target.on_slurm()) {
      const auto grace = host::to_duration(target.teardown_timeout);
      left += host::end_tree(state.trees.at(target.name), grace).empty() ? 0 : 1;
    }
  }
  for (Job& job : state.jobs) {
    if (!job.ended && !state.target_of(job).on_slurm()) {
      job.end("CANCELLED");
    }
  }
  return left +
         std::ranges::count_if(state.jobs, [&](const Job& job) { return may_run_on(state, job); });
}

}  // namespace qualify::fan_out
