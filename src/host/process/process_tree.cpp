#include "qualify/host/process_tree.hpp"

#include <fmt/core.h>
#include <poll.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <bit>
#include <csignal>
#include <random>
#include <stdexcept>
#include <thread>

#include "procfs.hpp"
#include "qualify/base/text.hpp"
#include "spawn.hpp"
#include "system_calls.hpp"

namespace qualify::host {
namespace {

using Clock = std::chrono::steady_clock;

// Freeing hundreds of gigabytes, or a GPU context, takes a killed process a while.
constexpr std::chrono::seconds kill_patience{30};
constexpr std::size_t tag_length = 32;

bool bears_mark(pid_t pid, const std::string& tag, rlim_t limit_value) {
  rlimit limit{};
  if (::prlimit(pid, tree_limit, nullptr, &limit) == 0 && limit.rlim_cur == limit_value) {
    return true;
  }
  return process_environment(pid)[tree_variable] == tag;
}

// A qualify within the tree started it, and answers for it. It may be a restored incumbent.
bool is_of_an_inner_tree(pid_t pid, rlim_t limit_value) {
  rlimit limit{};
  return ::prlimit(pid, tree_limit, nullptr, &limit) == 0 && limit.rlim_cur != limit_value &&
         std::bit_width(limit.rlim_cur) == std::bit_width(limit_value);
}

// Moves the processes that `belongs` accepts from `others` to `members`, until it accepts no more.
template <typename Predicate>
void gather(std::vector<ProcessStatus>& members, std::vector<ProcessStatus>& others,
            Predicate belongs) {
  for (std::size_t next = 0; next < members.size(); ++next) {
    const ProcessStatus member = members[next];
    const auto joining =
        std::stable_partition(others.begin(), others.end(),
                              [&](const ProcessStatus& other) { return !belongs(other, member); });
    members.insert(members.end(), joining, others.end());
    others.erase(joining, others.end());
  }
}

// The running processes that `is_seed` accepts, and all that are `related` to them in turn.
template <typename Seed, typename Relation>
std::vector<ProcessId> closure(Seed is_seed, Relation related) {
  std::vector<ProcessStatus> members;
  std::vector<ProcessStatus> others;
  for (const ProcessStatus& process : running_processes()) {
    (is_seed(process.id) ? members : others).push_back(process);
  }
  gather(members, others, related);
  return mapped(members, &ProcessStatus::id);
}

bool is_child_of(const ProcessStatus& process, const ProcessStatus& parent) {
  return process.parent == parent.id.pid && process.id.started >= parent.id.started;
}

// A tree starts in a new session, and a session can only be inherited, so sharing one with a
// member proves descent. A session that a living stranger leads, such as a terminal's, is not one
// of the tree's.
bool shares_session_with(const ProcessStatus& process, const ProcessStatus& member) {
  if (process.session != member.session || member.session == 0 || member.session == ::getsid(0)) {
    return false;
  }
  const auto leader = process_status(member.session);
  return !leader || !leader->running || leader->id == member.id;
}

std::vector<ProcessId> find_members(const std::string& tag, const std::vector<ProcessId>& known) {
  const rlim_t limit_value = tree_limit_value(tag);
  std::vector<ProcessId> members =
      closure([&](ProcessId id) { return has(known, id) || bears_mark(id.pid, tag, limit_value); },
              [&](const ProcessStatus& process, const ProcessStatus& member) {
                return (is_child_of(process, member) &&
                        !is_of_an_inner_tree(process.id.pid, limit_value)) ||
                       shares_session_with(process, member);
              });
  std::erase_if(members, [](ProcessId id) { return id.pid == ::getpid(); });
  return members;
}

// False if the process is not ours to signal. The descriptor pins the process while its start time
// is checked, so that a reused pid is never hit; without pidfd only the check remains.
bool send_signal(ProcessId process, int signal) {
  const int pinned = static_cast<int>(::syscall(system_call::pidfd_open, process.pid, 0));
  bool permitted = true;
  if (is_running(process)) {
    const long result = pinned >= 0
                            ? ::syscall(system_call::pidfd_send_signal, pinned, signal, nullptr, 0)
                            : ::kill(process.pid, signal);
    permitted = result == 0 || errno != EPERM;
  }
  if (pinned >= 0) {
    ::close(pinned);
  }
  return permitted;
}

// Signals each member once, and looks again when those are gone, since they may have forked.
// Returns the members that are left.
std::vector<ProcessId> signal_until_gone(std::vector<ProcessId> members, const std::string& tag,
                                         int signal, Clock::time_point deadline) {
  members = find_members(tag, members);
  while (!members.empty()) {
    std::vector<ProcessId> signalled;
    for (const ProcessId member : members) {
      if (send_signal(member, signal)) {
        send_signal(member, SIGCONT);  // a stopped process acts on nothing
        signalled.push_back(member);
      }
    }
    const auto in_time = [&] { return Clock::now() < deadline; };
    while (std::ranges::any_of(signalled, is_running) && in_time()) {
      std::this_thread::sleep_for(std::chrono::milliseconds(5));
    }
    members = find_members(tag, members);
    if (signalled.empty() || !in_time()) {
      break;
    }
  }
  return members;
}

}  // namespace

ProcessId own_process() {
  return process_status(::getpid()).value().id;
}

bool is_running(ProcessId process) {
  const auto status = process_status(process.pid);
  return status && status->running && status->id == process;
}

void await_end(ProcessId process) {
  // Without a descriptor, poll only sleeps.
  pollfd ending{static_cast<int>(::syscall(system_call::pidfd_open, process.pid, 0)), POLLIN};
  while (is_running(process)) {
    ::poll(&ending, 1, 100);
  }
  if (ending.fd >= 0) {
    ::close(ending.fd);
  }
}

std::vector<ProcessId> with_descendants(const std::vector<ProcessId>& roots) {
  return closure([&](ProcessId id) { return has(roots, id); }, is_child_of);
}

std::string new_tree_tag() {
  std::random_device random;
  return fmt::format("{:08x}{:08x}{:08x}{:08x}", random(), random(), random(), random());
}

rlim_t tree_limit_value(const std::string& tag) {
  // The leading 1 keeps the value far from any limit that a person would set.
  const auto value = parse_integer<rlim_t>("1" + tag.substr(0, 15), 16);
  if (tag.size() != tag_length || !value) {
    throw std::invalid_argument(fmt::format("\"{}\" is not the tag of a process tree", tag));
  }
  return *value;
}

std::vector<ProcessId> tree_members(const std::string& tag) {
  return find_members(tag, {});
}

std::vector<ProcessId> end_tree_from(std::vector<ProcessId> members, const std::string& tag,
                                     std::chrono::milliseconds grace) {
  members = signal_until_gone(std::move(members), tag, SIGTERM, Clock::now() + grace);
  return signal_until_gone(std::move(members), tag, SIGKILL, Clock::now() + kill_patience);
}

std::vector<ProcessId> end_tree(const std::string& tag, std::chrono::milliseconds grace) {
  return end_tree_from({}, tag, grace);
}

}  // namespace qualify::host
