// Starts and stops one profile's server. Each change to the host is journalled before it is made.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "connection.hpp"
#include "context.hpp"
#include "qualify/base/basics.hpp"
#include "qualify/host/observe.hpp"
#include "qualify/host/process.hpp"
#include "qualify/protocol/startup_log.hpp"

namespace qualify::runner {

class Launcher {
 public:
  Launcher(RunContext& context, const campaign::Profile& profile, const campaign::Access& access,
           Connection& connection);

  // The profile's `command`, for the hashing that comes before its start.
  host::Command command() const;
  host::Endpoint endpoint() const;
  std::optional<host::ContainerQuery> container() const;
  // Their size tells a start that ran out of memory apart from one whose weights cannot fit.
  void expect_weights(const host::FrozenFiles& frozen);

  // Another of the profile's commands, with its environment and its log.
  host::Command command_of(std::vector<std::string> arguments) const;

  // Each returns once it has taken effect, or throws TrialFailure.
  // start() refuses a port on which something answers already, and restart() does not.
  void start();
  void restart();
  void stop(const std::vector<host::ProcessId>& serving);

  // Takes up the change that a killed run was making to this profile, and lets it come to rest.
  void take_over();

  // For a service that outlasted its stop command, and may be on its way down: gives it more time,
  // and says whether it may yet go.
  bool lingers();
  // Its stop command failed at once, and has left nothing running.
  bool stop_seems_refused() const;

  // Whether a start was tried since the last stop, and whether a stop was ever tried.
  bool started() const { return started_; }
  // The same, or the killed run that this process took over was starting it.
  bool started_by_this_run() const { return started_ || took_over_start_; }
  bool ever_stopped() const { return ever_stopped_; }

  // Whether this is another profile that is started on the incumbent's own address.
  bool shares_the_incumbents_place() const;

  // `last_request_lost`: a server that is dying closes its sockets first, and may take seconds
  // more.
  void throw_if_crashed(bool last_request_lost) const;

  // Why the port's owner cannot be the server that was started. Empty if it is, or none was.
  std::string doubt_about(const host::PortOwner& owner) const;

  // Copies the log into the bundle. The original is removed unless a server may still write to it.
  void keep_log();
  const fs::path& log() const { return log_; }

 private:
  host::Command ready_to_run(host::Command command) const;
  void journalled(const Change& change, const std::function<void()>& make);
  void spawn_and_wait();
  void require_not_given_up() const;
  void fetch_service_log() const;
  bool is_gone(const std::vector<host::ProcessId>& processes);
  bool never_came_up() const;
  void stop_service(const std::vector<host::ProcessId>& serving);
  std::string read_log() const;
  std::string log_after_probes() const;

  RunContext& context_;
  const campaign::Profile& profile_;
  const campaign::Access& access_;
  Connection& connection_;
  fs::path log_;
  std::unique_ptr<host::DetachedProcess> process_;
  std::string tree_tag_;     // of the command that was run last
  std::string started_tag_;  // of the last start
  std::optional<host::BootTicks> started_at_;
  std::chrono::system_clock::time_point launched_;
  std::uint64_t weight_bytes_ = 0;
  bool started_ = false;
  bool came_up_ = false;
  bool ever_stopped_ = false;
  bool stop_refused_ = false;  // its last stop command exited with an error, and at once
  bool took_over_start_ = false;
  std::optional<std::vector<host::ProcessId>> lingering_;
};

// A server's output goes to a file outside the bundle, since a restored incumbent goes on writing
// long after the seal.

// Makes it, readable by its owner alone, and says whether it can be written.
bool create_log(const fs::path& log);

// With the secrets masked. Of a long log, only the start and the end. Empty if there is none.
std::string read_server_log(const fs::path& log, const std::vector<std::string>& secrets);

// The end of a log, indented and safe for a terminal.
std::string last_lines(std::string_view log);

// The memory side of one start: whether there is room for it, and what it ran out of.

class Startup {
 public:
  // `command` is the server's own, or has no arguments. `weight_bytes` is 0 if they are not known.
  Startup(RunContext& context, const campaign::Profile& profile, host::Command command,
          std::uint64_t weight_bytes);

  // Throws TrialFailure if the server would reserve more of a GPU than any of them has free.
  void require_room();

  // Journals the sizes that the log reports. Gives the class of failure, if the log or the memory
  // shows one.
  std::optional<protocol::StartupFailure> conclude(std::string_view log) const;

 private:
  RunContext& context_;
  const campaign::Profile& profile_;
  host::Command command_;
  double weights_mib_;
  std::optional<double> free_mib_;
  std::optional<std::int64_t> oom_kills_;
};

}  // namespace qualify::runner
