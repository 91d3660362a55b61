#include <fmt/format.h>

#include <algorithm>
#include <thread>
#include <utility>

#include "direct_jobs.hpp"
#include "phases.hpp"
#include "qualify/host/process.hpp"
#include "qualify/runner/signals.hpp"
#include "rental.hpp"
#include "slurm.hpp"

namespace qualify::fan_out {
namespace {

class Dispatcher {
 public:
  Dispatcher(State& state, runner::Progress& progress)
      : state_(state), progress_(progress), direct_(state) {}

  // Those that need no renting go first, so that they do not wait for it.
  void launch_all() {
    for (const bool rented : {false, true}) {
      for (const campaign::Target& target : state_.targets) {
        if (target.is_rented() == rented && runner::caught_signal() == 0) {
          launch(target);
          release_finished();
        }
      }
    }
  }

  void follow() {
    while (runner::caught_signal() == 0 && !std::ranges::all_of(state_.jobs, &Job::ended)) {
      look();
      show();
      release_finished();
      std::this_thread::sleep_for(std::chrono::milliseconds(20));
    }
  }

 private:
  std::span<Job> jobs_of(const campaign::Target& target) {
    return {std::ranges::find(state_.jobs, target.name, &Job::target),
            target.repeats * target.shards};
  }

  static void refuse(std::span<Job> jobs, const std::string& why) {
    for (Job& job : jobs) {
      job.refusal = why;
      job.end(not_submitted);
    }
  }

  void launch(const campaign::Target& target) {
    const std::span<Job> jobs = jobs_of(target);
    if (target.is_rented()) {
      progress_.begin("Acquiring " + target.name);
      const std::string failure = acquire(state_, target, [this] {
        look();
        release_finished();
        return runner::caught_signal() != 0;
      });
      if (!failure.empty()) {
        progress_.warn(fmt::format("{}: {}; see {}", target.name, failure,
                                   command_for(state_, target, {}).log.string()));
        refuse(jobs, failure);
        return;
      }
    }
    for (std::size_t first = 0; first < jobs.size() && runner::caught_signal() == 0;
         first += target.shards) {
      submit(target, jobs.subspan(first, target.shards));
      state_.save();
    }
  }

  void submit(const campaign::Target& target, std::span<Job> run) {
    if (!target.on_slurm()) {
      std::ranges::for_each(run, [](Job& job) { job.state = "PENDING"; });
    } else if (const std::string complaint = slurm::submit(state_, run); !complaint.empty()) {
      progress_.warn(fmt::format("{}: {}", run.front().run, complaint));
      refuse(run, "sbatch refused it");
    }
  }

  // Machines that never join the cluster, or have left it, cost as much as those that work.
  void give_up_if_idle(const campaign::Target& target) {
    const std::span<Job> jobs = jobs_of(target);
    const auto waits = [](const Job& job) {
      return job.ended || job.state == "PENDING" || job.state == "CONFIGURING";
    };
    if (!std::ranges::all_of(jobs, waits)) {
      return;
    }
    const std::pair lull(target.name, std::ranges::count_if(jobs, &Job::ended));
    const Clock::time_point since = idle_since_.emplace(lull, Clock::now()).first->second;
    if (Clock::now() - since <= host::to_duration(target.acquire_timeout)) {
      return;
    }
    for (Job& job : jobs) {
      if (!job.ended) {
        slurm::cancel(job);
        job.refusal = "no node took it within the acquire_timeout";
        job.end("CANCELLED");
      }
    }
  }

  // A shared controller should not be asked often, so the pause grows with the wait.
  void look() {
    for (const campaign::Target& target : state_.targets) {
      if (!target.on_slurm()) {
        direct_.advance(target);
      }
    }
    const bool queued = std::ranges::any_of(
        state_.jobs, [](const Job& job) { return !job.id.empty() && !job.ended; });
    if (!queued || Clock::now() < next_look_) {
      return;
    }
    const bool answered = slurm::refresh(state_).has_value();
    if (std::exchange(slurm_answers_, answered) && !answered) {
      progress_.warn("squeue fails, so the jobs cannot be followed until it works again");
    }
    last_answer_ = answered ? Clock::now() : last_answer_;
    for (const campaign::Target& target : state_.targets) {
      if (!state_.rented.contains(target.name) || state_.released.contains(target.name) ||
          !target.on_slurm()) {
        continue;
      }
      if (answered) {
        give_up_if_idle(target);
      } else if (Clock::now() - last_answer_ > host::to_duration(target.teardown_timeout)) {
        throw std::runtime_error("squeue still fails, and rented machines cannot wait for ever");
      }
    }
    next_look_ = Clock::now() + std::clamp<Clock::duration>((Clock::now() - began_) / 20,
                                                            std::chrono::milliseconds(250),
                                                            std::chrono::seconds(30));
  }

  void show() {
    std::map<std::string, std::size_t> counts;
    for (const Job& job : state_.jobs) {
      ++counts[job.state];
      if (job.ended && job.state != not_submitted && !job.ran_to_its_end() &&
          reported_.insert(job.name()).second) {
        progress_.warn(
            fmt::format("{}: {}; see {}", job.name(), job.cause(), state_.log_of(job).string()));
      }
    }
    if (counts != shown_) {
      const auto parts = mapped(
          counts, [](const auto& one) { return fmt::format("{} {}", one.second, one.first); });
      progress_.begin(fmt::format("Jobs: {}", fmt::join(parts, ", ")));
      shown_ = std::move(counts);
      state_.save();
    }
    progress_.advance(0, 0);
  }

  void release_finished() {
    for (const campaign::Target& target : state_.targets) {
      if (target.is_rented() && std::ranges::all_of(jobs_of(target), &Job::ended) &&
          finished_.insert(target.name).second) {
        release(state_, target, progress_);
        shown_.clear();
      }
    }
  }

  State& state_;
  runner::Progress& progress_;
  DirectJobs direct_;
  Clock::time_point began_ = Clock::now();
  Clock::time_point next_look_;
  Clock::time_point last_answer_ = Clock::now();  // of squeue
  bool slurm_answers_ = true;
  // By rented target, and the number of its jobs that had ended.
  std::map<std::pair<std::string, std::ptrdiff_t>, Clock::time_point> idle_since_;
  std::map<std::string, std::size_t> shown_;
  std::set<std::string> reported_;
  std::set<std::string> finished_;
};

}  // namespace

void dispatch(State& state, runner::Progress& progress) {
  Dispatcher dispatcher(state, progress);
  dispatcher.launch_all();
  dispatcher.follow();
}

}  // namespace qualify::fan_out
