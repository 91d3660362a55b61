// What every part of a run shares.
#pragma once

#include <chrono>
#include <stdexcept>
#include <string>

#include "budget.hpp"
#include "qualify/campaign/plan.hpp"
#include "qualify/client/client.hpp"
#include "qualify/decide/stored_run.hpp"
#include "qualify/host/hashing.hpp"
#include "qualify/host/launch.hpp"
#include "qualify/host/process.hpp"
#include "qualify/runner/undo_log.hpp"
#include "qualify/steps/outcome.hpp"
#include "recorder.hpp"

namespace qualify::runner {

// Ends the trial. The record goes into the journal, and what() to the operator alone.
class TrialFailure : public std::runtime_error {
 public:
  TrialFailure(bundle::FailureObserved failure, const std::string& private_detail = "");
  bundle::FailureObserved record;
  std::string detail;
};

class Server;

// How an errand departs from a trial.
struct Steering {
  // In a bisection, before each variant's turn: sets how it is launched, or ends the trial.
  std::function<bool(const fs::path& bundle, campaign::Access& access)> choose_launch;
  // In a switch: throws TrialFailure unless the server is the one that the approved run saw.
  std::function<void(Server& server)> recognise;
  // For the server that arrives, where it is one that has served before.
  std::optional<host::Conditions> conditions;
};

struct RunContext {
  const campaign::LoadedCampaign& loaded;
  campaign::Plan plan;
  Undo undo;
  Recorder& recorder;
  Progress& progress;
  // The bundle as it stood when this process took it over. Null in a new run.
  const decide::StoredRun* earlier = nullptr;
  bundle::MachineIdentity machine;
  client::Client client;
  Budget budget;
  Steering steering;
  // For the profiles that inherit. It is read once, since an exclusive one starts after it has
  // gone.
  std::optional<host::RunningServer> incumbents_process;

  // What later observations are held to. An earlier process of the run may have made them.
  std::map<std::string, bundle::Identity> first_looks;  // by profile
  std::optional<bundle::Snapshot> snapshot;             // before the trial
  std::optional<steps::Outcome> baseline;               // for when the bundle cannot be read back
  // By step, the incumbent's outcomes, where those who serve later are held to them as they run.
  std::map<std::string, steps::Outcome> oracles;

  // Of all the profiles, by digest, so that one can be asked for a model that only another lists.
  std::map<std::string, std::string> listed_models;

  // Whether this process, or the killed one that it took over from, has begun any change.
  bool changed_host = false;
  bool only_looks = false;  // at whether a server is one that an earlier run saw

  bool holds_servers_to_a_run() const { return only_looks || undo.is_switch(); }

  // Journals a change to the host, which may be made once this has returned.
  void intend(const std::string& profile, const std::string& change);
  // Puts `undo` on disk. If that fails, a trial ends here, and a restoration goes ahead.
  void save_undo() const;

  // Whether a signal or the end of the budget has come, and should end the work at hand.
  bool interrupted() const;
  // Of the running step's share. After a signal there is none.
  std::optional<std::int64_t> step_time_left_us() const;
  void throw_if_interrupted() const;

  // Both ask `done` until it holds or `seconds` have passed, and say which. The first throws
  // Interrupted; the second pays no heed to signals.
  bool wait_until(double seconds, const std::function<bool()>& done) const;
  bool outwait(double seconds, const std::function<bool()>& done) const;
  // For a question that costs its answerer something: asks at least twice, with pauses that grow.
  bool ask_until(double seconds, const std::function<bool()>& done) const;

  host::HashOptions hashing() const;

  // Runs `work`, and journals whatever it throws. Returns whether it ended well.
  bool attempt(const std::function<void()>& work) const;
  // `detail` is for the operator alone.
  void report(const bundle::FailureObserved& failure, const std::string& detail) const;
};

// A new, empty folder that only this user can enter. It goes with this object.
class ScratchFolder {
 public:
  explicit ScratchFolder(const std::string& purpose);
  ScratchFolder(const ScratchFolder&) = delete;
  ScratchFolder& operator=(const ScratchFolder&) = delete;
  ~ScratchFolder();

  // An absolute path.
  std::string path_of(const std::string& name) const { return path_ + "/" + name; }

 private:
  std::string path_;
};

}  // namespace qualify::runner
