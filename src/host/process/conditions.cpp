#include "qualify/host/conditions.hpp"

#include <fcntl.h>
#include <sched.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <system_error>

#include "identity/setting_rules.hpp"
#include "qualify/base/text.hpp"
#include "spawn.hpp"

namespace qualify::host {
namespace {

constexpr int io_priority_of_a_process = 1;  // IOPRIO_WHO_PROCESS
constexpr int nice_refused = 255;

int nice_of(pid_t thread) {
  return ::getpriority(PRIO_PROCESS, thread);
}

std::vector<pid_t> threads_in_tree(ProcessId root) {
  std::vector<pid_t> threads;
  for (const ProcessId process : with_descendants({root})) {
    std::error_code gone;
    for (fs::directory_iterator task(proc_path(process.pid, "task"), gone);
         !gone && task != fs::directory_iterator(); task.increment(gone)) {
      threads.push_back(std::stoi(task->path().filename()));
    }
  }
  return threads;
}

// Of all its threads together, since a server may pin each to one of the CPUs that it was given.
std::vector<int> cpus_of(ProcessId server) {
  cpu_set_t all{};
  for (const pid_t thread : threads_in_tree(server)) {
    if (cpu_set_t own{}; ::sched_getaffinity(thread, sizeof own, &own) == 0) {
      CPU_OR(&all, &all, &own);
    }
  }
  std::vector<int> cpus;
  for (int cpu = 0; cpu < CPU_SETSIZE; ++cpu) {
    if (CPU_ISSET(cpu, &all) != 0) {
      cpus.push_back(cpu);
    }
  }
  return cpus;
}

// Anyone may read this table, where prlimit() is for the same user alone. Its first line is a
// title.
std::vector<std::string> limit_lines(pid_t pid) {
  std::vector<std::string> lines = split(read_or_empty(proc_path(pid, "limits")), '\n');
  lines.erase(lines.begin(), lines.begin() + (lines.empty() ? 0 : 1));
  return lines;
}

constexpr std::size_t limit_name_width = 26;

std::array<std::uint64_t, 2> limit_in(const std::string& line) {
  const std::vector<std::string> words = words_of(line.substr(limit_name_width));
  return {parse_integer<std::uint64_t>(words.at(0)).value_or(RLIM_INFINITY),
          parse_integer<std::uint64_t>(words.at(1)).value_or(RLIM_INFINITY)};
}

// Gives whether the soft limit, which is the one in force, is now as wanted.
bool take_limit(int resource, rlimit wanted) {
  if (::setrlimit(resource, &wanted) == 0) {
    return true;
  }
  rlimit ours{};
  ::getrlimit(resource, &ours);
  ours.rlim_cur = std::min(wanted.rlim_cur, ours.rlim_max);
  return ::setrlimit(resource, &ours) == 0 && ours.rlim_cur == wanted.rlim_cur;
}

}  // namespace

int take_on(const Conditions& conditions) {
  if (const int file = ::open("/proc/self/oom_score_adj", O_WRONLY | O_CLOEXEC); file >= 0) {
    [[maybe_unused]] const ssize_t written =
        ::write(file, conditions.oom_score_adj.data(), conditions.oom_score_adj.size());
    ::close(file);
  }
  int refused = 0;
  for (int resource = 0; resource < std::ssize(conditions.limits); ++resource) {
    const auto [soft, hard] = conditions.limits[resource];
    if (resource != tree_limit && !take_limit(resource, {soft, hard})) {
      refused = resource + 1;
    }
  }
  cpu_set_t cpus{};
  for (const int cpu : conditions.cpus) {
    CPU_SET(cpu, &cpus);
  }
  ::sched_setaffinity(0, sizeof cpus, &cpus);
  const sched_param not_real_time{};
  ::sched_setscheduler(0, conditions.scheduler, &not_real_time);
  ::syscall(SYS_ioprio_set, io_priority_of_a_process, 0, conditions.io_priority);
  // Raising it is left to settle_nice_value, since that cannot be taken back.
  if (conditions.nice < nice_of(0) && ::setpriority(PRIO_PROCESS, 0, conditions.nice) != 0) {
    refused = nice_refused;
  }
  return refused;
}

bool is_systemd_service(pid_t pid) {
  const std::string groups = read_or_empty(proc_path(pid, "cgroup"));
  // What cron or a CI runner has started lies in that one's unit, and is no service itself.
  const std::string pid_of_start = value_in(process_environment(pid), "SYSTEMD_EXEC_PID");
  const std::optional<ProcessStatus> status = process_status(pid);
  return contains(groups, ".service\n") && groups != read_or_empty("/proc/self/cgroup") && status &&
         (pid_of_start.empty() || pid_of_start == std::to_string(status->session));
}

Conditions present_conditions(ProcessId server) {
  const pid_t pid = server.pid;
  Conditions conditions{
      .nice = nice_of(pid),
      .scheduler = ::sched_getscheduler(pid),
      .io_priority = static_cast<int>(::syscall(SYS_ioprio_get, io_priority_of_a_process, pid)),
      .oom_score_adj = trim(read_or_empty(proc_path(pid, "oom_score_adj"))),
      .cpus = cpus_of(server),
      .limits = mapped(limit_lines(pid), limit_in),
      .variables = process_environment(pid)};
  std::erase_if(conditions.variables,
                [](const auto& one) { return !is_given_back(one.first, one.second); });
  return conditions;
}

std::optional<Conditions> conditions_of(ProcessId server) {
  const Conditions conditions = present_conditions(server);
  return is_running(server) && !is_systemd_service(server.pid) ? std::optional(conditions)
                                                               : std::nullopt;
}

bool hands_over_to_a_manager(const std::vector<std::string>& arguments) {
  constexpr std::string_view managers =
      "docker docker-compose helm kubectl nerdctl podman podman-compose s6-svc ssh supervisorctl "
      "sv "
      "systemctl systemd-run";
  const std::vector<std::string> words = words_of(joined(arguments, " "));
  return std::ranges::any_of(words, [&](const std::string& word) {
    return is_listed(fs::path(word).filename().string(), managers);
  });
}

bool is_given_back(const std::string& name, const std::string& value) {
  if (!is_relevant_variable(name) || name.ends_with("PATH") || name == "LD_PRELOAD") {
    return false;
  }
  const SettingKind kind = kind_of_setting("$" + name, value);
  return kind != SettingKind::secret && kind != SettingKind::incidental &&
         !name.ends_with("FLAGS") && is_valid_utf8(name + value) &&
         mask_embedded_secrets(value) == value;
}

// The rules of privilege are many, so a child tries.
std::string out_of_reach(const Conditions& conditions) {
  const SignalsBlocked blocked;
  const pid_t child = ::fork();
  if (child == 0) {
    ::_exit(take_on(conditions));
  }
  int status = 0;
  if (child < 0 || ::waitpid(child, &status, 0) != child || WEXITSTATUS(status) == 0) {
    return "";
  }
  if (WEXITSTATUS(status) == nice_refused) {
    return fmt::format("nice value of {}", conditions.nice);
  }
  const std::string line = limit_lines(::getpid()).at(WEXITSTATUS(status) - 1);
  return fmt::format("limit \"{}\"", trimmed(line.substr(0, limit_name_width)));
}

void settle_nice_value(ProcessId server, int nice) {
  const int inherited = nice_of(server.pid);
  for (const pid_t thread : threads_in_tree(server)) {
    if (nice_of(thread) == inherited) {
      ::setpriority(PRIO_PROCESS, thread, nice);
    }
  }
}

}  // namespace qualify::host
