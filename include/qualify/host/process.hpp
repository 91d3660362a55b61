// Starting other programs, never through a shell. Each gets a session of its own, so that Ctrl-C
// reaches only qualify, with default signal handling, /dev/null as input and no other descriptor.
// A program that cannot be started is a std::system_error that names it and the cause.
#pragma once

#include <chrono>
#include <functional>
#include <future>
#include <map>
#include <optional>
#include <vector>

#include "qualify/base/basics.hpp"
#include "qualify/host/conditions.hpp"
#include "qualify/host/process_tree.hpp"

namespace qualify::host {

inline std::chrono::milliseconds to_duration(double seconds) {
  return std::chrono::round<std::chrono::milliseconds>(std::chrono::duration<double>(seconds));
}

// The whole environment and the user of another process.
struct Origin {
  std::map<std::string, std::string> environment;
  uid_t user = 0;
  gid_t group = 0;
  std::vector<gid_t> groups;
};

struct Command {
  std::vector<std::string> arguments;
  fs::path folder;                                 // empty: ours
  std::map<std::string, std::string> environment;  // added to ours
  fs::path log;                          // output and errors are appended here; empty: dropped
  std::string tree_tag;                  // from new_tree_tag(); empty: a fresh one
  std::optional<Conditions> conditions;  // in place of ours, as far as they can be had
  std::optional<Origin> origin;          // in place of ours; it comes with conditions
};

// The file that the command would execute, given its folder and its PATH.
std::optional<fs::path> find_executable(const Command& command);

struct ExitStatus {
  int code = 0;    // 128 + signal when a signal ended it
  int signal = 0;  // 0 when it exited

  bool succeeded() const { return code == 0; }
  // "exited with status 1" or "was ended by SIGSEGV".
  std::string describe() const;
};

// A program that is left running when this object, or qualify, goes away: for an incumbent's
// `start` command, which may be the server itself.
class DetachedProcess {
 public:
  explicit DetachedProcess(const Command& command);
  DetachedProcess(const DetachedProcess&) = delete;
  DetachedProcess& operator=(const DetachedProcess&) = delete;

  // Empty while the program runs. By default it never blocks.
  std::optional<ExitStatus> poll(std::chrono::milliseconds wait = {}) const;

  // As end_tree. Afterwards poll() gives the status, unless the program itself survived.
  std::vector<ProcessId> end(std::chrono::milliseconds grace) const;

  ProcessId id() const { return id_; }
  const std::string& tree_tag() const { return tree_tag_; }

 protected:
  // `output` takes standard output in place of the log, unless it is negative.
  DetachedProcess(const Command& command, int output);

 private:
  std::string tree_tag_;
  ProcessId id_;
  std::shared_future<ExitStatus> status_;
};

// A program whose whole tree ends with this object.
class Child : public DetachedProcess {
 public:
  explicit Child(const Command& command) : DetachedProcess(command) {}
  ~Child();
};

struct RunLimits {
  std::chrono::milliseconds time = std::chrono::minutes(1);
  std::function<bool()> cancelled;  // optional; asked every few milliseconds
};

struct CommandResult {
  enum class Ending { exited, timed_out, cancelled };
  Ending ending = Ending::exited;
  ExitStatus status;
  std::string output;  // from capture_command only

  bool succeeded() const { return ending == Ending::exited && status.succeeded(); }
  // As ExitStatus::describe, or "ran past its time limit", or "was cancelled".
  std::string describe() const;
};

// Returns as soon as the command exits, and what it launched lives on. A command that times out or
// is cancelled has its whole tree ended.
CommandResult run_command(const Command& command, const RunLimits& limits);

// The same, but standard output is returned (its first 16 MiB) and only errors go to the log.
CommandResult capture_command(const Command& command, const RunLimits& limits);

}  // namespace qualify::host
