#include "qualify/host/process.hpp"

#include <fmt/core.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <system_error>
#include <thread>

#include "procfs.hpp"
#include "qualify/base/text.hpp"
#include "spawn.hpp"

namespace qualify::host {
namespace {

constexpr std::chrono::seconds default_grace{2};
constexpr off_t captured_bytes_limit = off_t{16} << 20;

ExitStatus wait_for_exit(pid_t pid) {
  int status = 0;
  if (::waitpid(pid, &status, 0) != pid) {
    return {.code = 255};  // someone else took the status, so success is not known
  }
  return WIFSIGNALED(status) ? ExitStatus{128 + WTERMSIG(status), WTERMSIG(status)}
                             : ExitStatus{WEXITSTATUS(status)};
}

// Reaping cannot wait for the next poll: a `stop` script that loops on `kill -0` would take the
// zombie for a running server.
std::shared_future<ExitStatus> reap_in_background(pid_t pid) {
  std::packaged_task<ExitStatus(pid_t)> reaper(wait_for_exit);
  std::shared_future<ExitStatus> status = reaper.get_future();
  const SignalsBlocked blocked;
  std::thread(std::move(reaper), pid).detach();
  return status;
}

class BoundedRun : private DetachedProcess {
 public:
  BoundedRun(const Command& command, int output) : DetachedProcess(command, output) {}

  CommandResult finish(const RunLimits& limits) const {
    const auto deadline = std::chrono::steady_clock::now() + limits.time;
    while (true) {
      if (const auto status = poll(std::chrono::milliseconds(10))) {
        return {.status = *status};
      }
      if (limits.cancelled && limits.cancelled()) {
        return cut_short(CommandResult::Ending::cancelled);
      }
      if (std::chrono::steady_clock::now() >= deadline) {
        return cut_short(CommandResult::Ending::timed_out);
      }
    }
  }

 private:
  CommandResult cut_short(CommandResult::Ending ending) const {
    end(default_grace);
    return {.ending = ending, .status = poll().value_or(ExitStatus{128 + SIGKILL, SIGKILL})};
  }
};

// Unlike a pipe, it needs no draining and no end of file, which a daemon would hold back.
class MemoryFile {
 public:
  MemoryFile() : descriptor_(::memfd_create("output", MFD_CLOEXEC)) {
    if (descriptor_ < 0) {
      throw std::system_error(errno, std::generic_category(), "cannot keep a command's output");
    }
  }
  MemoryFile(const MemoryFile&) = delete;
  MemoryFile& operator=(const MemoryFile&) = delete;
  ~MemoryFile() { ::close(descriptor_); }

  int descriptor() const { return descriptor_; }

  std::string first_bytes(off_t limit) const {
    std::string bytes(std::clamp(::lseek(descriptor_, 0, SEEK_END), off_t{0}, limit), '\0');
    bytes.resize(std::max(::pread(descriptor_, bytes.data(), bytes.size(), 0), ssize_t{0}));
    return bytes;
  }

 private:
  int descriptor_;
};

}  // namespace

std::string ExitStatus::describe() const {
  if (signal == 0) {
    return fmt::format("exited with status {}", code);
  }
  // glibc names them only from 2.32.
  static const std::vector<std::string> names = words_of(
      "HUP INT QUIT ILL TRAP ABRT BUS FPE KILL USR1 SEGV USR2 PIPE ALRM TERM STKFLT CHLD CONT STOP "
      "TSTP TTIN TTOU URG XCPU XFSZ VTALRM PROF WINCH POLL PWR SYS");
  return signal <= std::ssize(names) ? "was ended by SIG" + names[signal - 1]
                                     : fmt::format("was ended by signal {}", signal);
}

DetachedProcess::DetachedProcess(const Command& command) : DetachedProcess(command, -1) {}

DetachedProcess::DetachedProcess(const Command& command, int output)
    : tree_tag_(command.tree_tag.empty() ? new_tree_tag() : command.tree_tag) {
  const pid_t pid = spawn(command, tree_tag_, output);
  // Until it is reaped, the pid is still this child's.
  id_ = process_status(pid).value_or(ProcessStatus{.id = {pid}}).id;
  status_ = reap_in_background(pid);
}

std::optional<ExitStatus> DetachedProcess::poll(std::chrono::milliseconds wait) const {
  return status_.wait_for(wait) == std::future_status::ready ? std::optional(status_.get())
                                                             : std::nullopt;
}

std::vector<ProcessId> DetachedProcess::end(std::chrono::milliseconds grace) const {
  std::vector<ProcessId> survivors = end_tree_from({id_}, tree_tag_, grace);
  if (!is_running(id_)) {
    poll(default_grace);
  }
  return survivors;
}

Child::~Child() {
  end(default_grace);
}

std::string CommandResult::describe() const {
  if (ending == Ending::exited) {
    return status.describe();
  }
  return ending == Ending::timed_out ? "ran past its time limit" : "was cancelled";
}

CommandResult run_command(const Command& command, const RunLimits& limits) {
  return BoundedRun(command, -1).finish(limits);
}

CommandResult capture_command(const Command& command, const RunLimits& limits) {
  const MemoryFile output;
  CommandResult result = BoundedRun(command, output.descriptor()).finish(limits);
  result.output = output.first_bytes(captured_bytes_limit);
  return result;
}

}  // namespace qualify::host
