#include "slurm.hpp"

#include <re2/re2.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cmath>
#include <cstdio>
#include <memory>

#include "qualify/base/basics.hpp"
#include "qualify/base/file.hpp"
#include "qualify/base/text.hpp"
#include "qualify/host/process.hpp"

namespace qualify::fan_out::slurm {
namespace {

using Words = std::vector<std::string>;

// A filter from the user's profile, such as SQUEUE_PARTITION, would hide jobs that still run, and
// SBATCH_CLUSTERS would send them where squeue does not look.
// The output of a command that failed is what it said on standard error.
host::CommandResult ask_slurm(const Words& command) {
  Words words = {"env"};
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const std::string_view variable = *entry;
    if (variable.starts_with("SQUEUE_") || variable.starts_with("SCANCEL_") ||
        variable.starts_with("SBATCH_CLUSTERS=") || variable.starts_with("SBATCH_WAIT=") ||
        variable.starts_with("SBATCH_ARRAY_INX=")) {
      words.push_back(fmt::format("--unset={}", variable.substr(0, variable.find('='))));
    }
  }
  append(words, command);
  const std::unique_ptr<FILE, int (*)(FILE*)> errors(std::tmpfile(), std::fclose);
  const std::string log = errors ? fmt::format("/proc/self/fd/{}", ::fileno(errors.get())) : "";
  host::CommandResult result = host::capture_command({.arguments = words, .log = log}, {});
  if (!result.succeeded() && errors) {
    result.output = read_file(log);
  }
  return result;
}

// The user's options come after those that they may override.
Words sbatch_for(const campaign::Target& target, const Words& last) {
  Words words = {"sbatch", "--nodes=1", "--no-requeue", "--output=/dev/null"};
  if (!target.partition.empty()) {
    words.push_back("--partition=" + target.partition);
  }
  if (!target.constraint.empty()) {
    words.push_back("--constraint=" + target.constraint);
  }
  if (target.gpus) {
    words.push_back(fmt::format("--gres=gpu:{}", *target.gpus));
  }
  if (target.time_limit) {
    words.push_back(fmt::format("--time={:.0f}", std::ceil(*target.time_limit / 60)));
  }
  append(words, target.sbatch);
  append(words, last);
  return words;
}

std::string complaint_in(const host::CommandResult& result) {
  const std::string said = result.output.substr(0, result.output.find_last_not_of('\n') + 1);
  return said.empty() ? "sbatch " + result.describe() : said;
}

// With `exec`, Slurm's signals reach qualify itself, which then stops its servers.
std::string script_for(const State& state, std::span<const Job> run) {
  std::string script = "#!/usr/bin/env bash\ncase ${SLURM_ARRAY_TASK_ID:-0} in\n";
  for (const Job& job : run) {
    script += fmt::format("  {}) exec {} >>{} 2>&1 ;;\n",
                          job.shard == 0 ? "*" : std::to_string(job.shard),
                          shell_line(state.run_command(job)), shell_line({state.log_of(job)}));
  }
  return script + "esac\n";
}

struct QueueEntry {
  std::string state;
  int restarts = 0;
  int exit_code = 0;

  bool ended() const {
    static const std::set<std::string> ends = {"BOOT_FAIL",     "CANCELLED", "COMPLETED",
                                               "DEADLINE",      "FAILED",    "NODE_FAIL",
                                               "OUT_OF_MEMORY", "PREEMPTED", "TIMEOUT"};
    return ends.contains(state);
  }
};

// From a wait status, or from "CODE:SIGNAL" as Slurm's other commands have it.
int exit_code_in(int number, const std::string& signal_text) {
  const int signal = signal_text.empty() ? WTERMSIG(number) : std::stoi(signal_text);
  if (signal != 0) {
    return signal_base + signal;
  }
  return signal_text.empty() ? WEXITSTATUS(number) : number;
}

// By "ID" or "ID_TASK".
std::optional<std::map<std::string, QueueEntry>> read_queue(const std::string& label) {
  const host::CommandResult result =
      ask_slurm({"squeue", "--noheader", "--all", "--array", "--states=all", "--name=" + label,
                 "--Format=ArrayJobID:|,ArrayTaskID:|,State:|,RestartCnt:|,exit_code:|"});
  if (!result.succeeded()) {
    return std::nullopt;
  }
  static const RE2 form(
      R"((\d+) *\|(?:(\d+)|[^|]*) *\|(\w+) *\|(\d+) *\|(\d+)(?::(\d{1,3}))? *\|)");
  std::map<std::string, QueueEntry> queue;
  for (const std::string& line : split(result.output, '\n')) {
    std::string id;
    std::string task;
    std::string signal;
    QueueEntry entry;
    if (RE2::FullMatch(line, form, &id, &task, &entry.state, &entry.restarts, &entry.exit_code,
                       &signal)) {
      entry.exit_code = exit_code_in(entry.exit_code, signal);
      queue[task.empty() ? id : fmt::format("{}_{}", id, task)] = entry;
    } else if (!line.empty() && !line.starts_with("CLUSTER: ")) {
      return std::nullopt;  // a job that cannot be read must not pass for none
    }
  }
  return queue;
}

void update_job(Job& job, const QueueEntry& entry) {
  job.exit_code = entry.exit_code;
  job.state = entry.restarts > 0 ? requeued : entry.state;
  if (entry.ended()) {
    job.end(job.state);
  } else if (entry.restarts > 0) {
    cancel(job);
  }
}

}  // namespace

std::string objection(const campaign::Target& target) {
  const host::CommandResult result = ask_slurm(sbatch_for(target, {"--test-only", "--wrap=true"}));
  return result.succeeded() ? "" : complaint_in(result);
}

std::string submit(const State& state, std::span<Job> run) {
  const fs::path script = private_file(state.folder, run.front().run + ".sh");
  write_file(script, script_for(state, run));
  Words last = {"--parsable", "--job-name=" + state.label, "--chdir=" + state.folder.string()};
  if (run.front().shard != 0) {
    last.push_back(fmt::format("--array=1-{}", run.size()));
  }
  last.push_back(script);
  const host::CommandResult result = ask_slurm(sbatch_for(state.target_of(run.front()), last));
  static const RE2 form(R"((?m)^(\d+)(?:;.*)?$)");
  std::string id;
  if (!result.succeeded() || !RE2::PartialMatch(result.output, form, &id)) {
    return complaint_in(result);
  }
  for (Job& job : run) {
    job.id = job.shard == 0 ? id : fmt::format("{}_{}", id, job.shard);
    job.state = "PENDING";
  }
  return "";
}

std::optional<std::uint64_t> refresh(State& state) {
  const auto queue = read_queue(state.label);
  if (!queue) {
    return std::nullopt;
  }
  for (Job& job : state.jobs) {
    if (job.id.empty() || job.ended) {
      continue;
    }
    if (const QueueEntry* entry = find_in(*queue, job.id)) {
      update_job(job, *entry);
    } else {
      job.end(job.state == requeued ? requeued : forgotten);
    }
  }
  return std::ranges::count_if(*queue, [](const auto& entry) { return !entry.second.ended(); });
}

void cancel(const Job& job) {
  ask_slurm({"scancel", job.id});
}

void cancel_all(const State& state) {
  ask_slurm({"scancel", "--name=" + state.label});
}

}  // namespace qualify::fan_out::slurm
