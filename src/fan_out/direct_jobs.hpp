// The jobs of targets that have `via` in place of Slurm. A target is one machine, so it runs one
// job at a time.
#pragma once

#include <chrono>
#include <memory>

#include "qualify/host/process.hpp"
#include "state.hpp"

namespace qualify::fan_out {

class DirectJobs {
 public:
  explicit DirectJobs(State& state) : state_(state) {}

  // Notices the end of the target's job, and starts its next one.
  void advance(const campaign::Target& target);

 private:
  struct Running {
    Job* job = nullptr;
    std::unique_ptr<host::DetachedProcess> process;
    Clock::time_point began;
  };

  void start(const campaign::Target& target, Job& job);

  State& state_;
  std::map<std::string, Running> running_;  // by target
};

// Also from a process that did not start them. Returns how many still run.
std::uint64_t cancel_direct_jobs(State& state);

}  // namespace qualify::fan_out
