#pragma once

#include <csignal>
#include <string>

#include "procfs.hpp"
#include "qualify/host/process.hpp"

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

// Returns once the program has been executed, and leaves the reaping to the caller. `output` takes
// standard output in place of the log, unless it is negative.
pid_t spawn(const Command& command, const std::string& tree_tag, int output);

}  // namespace qualify::host
