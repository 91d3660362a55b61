#pragma once

#include <sys/resource.h>

#include <chrono>
#include <csignal>
#include <string>
#include <vector>

#include "procfs.hpp"
#include "qualify/host/process.hpp"
#include "qualify/host/process_tree.hpp"

namespace qualify::host {

// Holds back every signal from this thread, and so from the threads and children that it starts.
class SignalsBlocked {
 public:
  SignalsBlocked();
  SignalsBlocked(const SignalsBlocked&) = delete;
  SignalsBlocked& operator=(const SignalsBlocked&) = delete;
  ~SignalsBlocked();

 private:
  sigset_t previous_{};
};

// Ours, with the command's additions.
Environment environment_for(const Command& command);

Conditions present_conditions(ProcessId server);
bool is_systemd_service(pid_t pid);

// For a forked child, so it does not allocate. Gives 0, or a number for what was refused.
int take_on(const Conditions& conditions);

// Returns once the program has been executed, and leaves the reaping to the caller. `output` takes
// standard output in place of the log, unless it is negative.
pid_t spawn(const Command& command, const std::string& tree_tag, int output);

// A tree's tag is planted twice in its first process, and inherited from there.
//
// The environment variable is the plain way, but workers lose it: `env -i` drops it, and
// setproctitle, which vLLM and SGLang call, overwrites it. So part of the tag also becomes the
// soft limit on file locks, which Linux inherits like any limit and has not enforced since 2.4.

inline constexpr const char* tree_variable = "QUALIFY_TREE";
inline constexpr auto tree_limit = RLIMIT_LOCKS;

rlim_t tree_limit_value(const std::string& tag);

// As end_tree, with processes that are members whatever marks they bear.
std::vector<ProcessId> end_tree_from(std::vector<ProcessId> members, const std::string& tag,
                                     std::chrono::milliseconds grace);

}  // namespace qualify::host
