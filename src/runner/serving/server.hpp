// One profile during a run: its connection, its launcher, and what has been observed of it.
#pragma once

#include <algorithm>
#include <map>
#include <optional>
#include <string>
#include <thread>
#include <vector>

#include "connection.hpp"
#include "context.hpp"
#include "launcher.hpp"
#include "qualify/bundle/records.hpp"
#include "qualify/host/observe.hpp"
#include "qualify/steps/action.hpp"

namespace qualify::runner {

class Server {
 public:
  Server(RunContext& context, const campaign::Profile& profile);
  Server(const Server&) = delete;
  Server& operator=(const Server&) = delete;

  const campaign::Profile& profile() const { return profile_; }
  const campaign::Access& access() const { return access_; }
  campaign::Access& access() { return access_; }
  Connection& connection() { return connection_; }
  Launcher& launcher() { return launcher_; }

  // Hashes what the server will use, ahead of its start.
  bundle::Identity freeze();

  // Starts it if that is qualify's to do, or else makes sure that it is serving; then observes it.
  void bring_up();
  // Stops it and starts it again, if it is the run's own and the step has time. Says whether it
  // did.
  bool relaunch();
  bool is_launched() const {
    return profile_.launch != campaign::Launch::attached && !profile_.needs_restoration();
  }
  bool is_up() const { return identity_.has_value(); }

  // Throws TrialFailure if nothing holds its port any more.
  void throw_if_gone();

  // For the restoration, where one dropped health check must not pass for an outage. A miss is
  // journalled, and then it has a few seconds to answer.
  bool still_serves();

  // Looks again, for a while, where a look leaves open what the server is.
  void observe_identity(const char* moment);
  // The latest observation.
  const bundle::Identity& identity() const { return *identity_; }
  const std::string& sidecar() const { return sidecar_; }
  bool is_behind_a_proxy() const { return is_behind_a_proxy_; }
  // Whether a request is taking far longer than any that this server has answered.
  bool is_overdue(std::int64_t elapsed_us) const;
  void note_answer(std::int64_t elapsed_us) { slowest_us_ = std::max(slowest_us_, elapsed_us); }

  // The processes that hold its port. Empty if they are not known to be the server.
  const std::vector<host::ProcessId>& processes() const { return processes_; }

  // Waits up to `seconds` for no request to be in progress. Gives the last count, if it has a
  // gauge.
  std::optional<std::int64_t> drain(double seconds);

 private:
  void recall();
  bool answers_soon();
  host::ObservedIdentity look(bool serving);
  bool is_rewritten_alike(const host::ObservedIdentity& seen) const;
  bool deserves_another_look(const host::ObservedIdentity& observed) const;
  void require_same_as_at_first() const;
  void add_request_settings(bundle::Identity& identity) const;
  void record_identity(const char* moment, const bundle::Identity& identity);

  RunContext& context_;
  const campaign::Profile& profile_;
  campaign::Access access_;
  Connection connection_;
  Launcher launcher_;
  std::optional<bundle::Identity> identity_;
  std::string sidecar_;
  bool is_behind_a_proxy_ = false;
  std::map<std::string, int> looks_;  // by moment
  std::int64_t launch_us_ = 0;
  std::vector<fs::path> snapshots_at_launch_;
  std::int64_t slowest_us_ = 0;
  std::vector<host::ProcessId> processes_;
};

// For a server that has just loaded, if its profile asks: drops its files from the page cache,
// waits, and looks at the memory and its health. Throws TrialFailure if it has stopped answering.
void reclaim_page_cache(RunContext& context, Server& server);

// The incumbent's `close` and `open`, which keep users from a server that is about to go.

// Does nothing where the campaign has no `close`. Throws TrialFailure.
void close_router(RunContext& context, Server& incumbent);

// Does nothing unless `close` was tried. The undo log shows whether it has succeeded.
void open_router(RunContext& context, Server& incumbent);

steps::Vitals read_vitals(const Server& server, const RunContext& context);

// Journals who owns the evaluation, once it is sure that this host does, and that each profile is
// served where the topology allows. Throws TrialFailure. Does nothing where there is no topology.
void verify_owners(RunContext& context);

// Where a profile's highest readings are kept up to date, so that a kill does not lose them.
std::string peaks_file(const std::string& profile);

// Journals a list of series, which takes the place of that file.
void record_memory(Recorder& recorder, const std::string& profile, const Json& series);

// For an incumbent that was probed warm, and has just been restarted.
void record_fresh_memory(RunContext& context, const Server& server);

// Reads the servers' memory from a thread of its own, from its construction until finish().
class MemorySampler {
 public:
  MemorySampler(RunContext& context, const std::vector<Server*>& servers);

  // Takes a last reading, and writes the series into the bundle.
  void finish();

 private:
  struct Subject {
    std::string profile;
    std::vector<host::ProcessId> processes;
    bool fresh = false;                                  // this run started it
    std::map<std::string, bundle::MemorySeries> series;  // by scope
    std::map<std::string, bundle::MemorySeries> peaks;   // the same, with one reading each
    std::chrono::steady_clock::time_point page_tables_due;
    std::uint64_t resident_at_last_read = 0;

    // Empty while the last reading is recent.
    std::optional<std::uint64_t> proportional_bytes(std::uint64_t resident);
  };

  void sample(bool gpus_too);
  void save_peaks(const Subject& subject) const;

  RunContext& context_;
  std::vector<Subject> subjects_;
  std::jthread thread_;
};

}  // namespace qualify::runner
