#pragma once

#include <optional>
#include <string>
#include <vector>

#include "context.hpp"
#include "qualify/base/basics.hpp"
#include "qualify/decide/stored_run.hpp"
#include "qualify/host/process.hpp"
#include "recorder.hpp"
#include "serving/server.hpp"

namespace qualify::runner {

struct RestorationResult {
  enum class Incumbent {
    as_it_was,
    closed,            // as it was, but still out of its router
    changed,           // in its identity or its answers
    replaced,          // another of the run's profiles may be what answers
    unknown,           // it could not be identified, however often it was looked at
    unknown_and_lent,  // the same, on an address where another profile ran
    stopping,          // it serves, but was told to stop and may yet
    down,
  };
  Incumbent incumbent = Incumbent::as_it_was;
  std::vector<std::string> host_faults;  // from the snapshot

  bool needs_a_person() const { return incumbent != Incumbent::as_it_was || !host_faults.empty(); }
};

// Puts into the undo log what the incumbent's `start` must be given back. Throws TrialFailure if
// the trial will stop the incumbent, and this process could not give it that.
void note_conditions(RunContext& context, const Server& incumbent);

// Brings the incumbent back if need be, and records what the gate needs to judge whether it is as
// it was. `place_was_lent`: another profile may have run on its address. Throws nothing.
RestorationResult restore(RunContext& context, Server& incumbent, bool place_was_lent);

// A further check of the incumbent's answers, once its bundle can take no more. It settles only
// whether a person must act: it is no evidence, and the decision stands.

// Asks the restoration's checks, and tells the operator of each failure that the baseline lacks.
bool answers_as_before(RunContext& context, Server& incumbent);

// For the operator: what is wrong, and which commands to run.
std::string advice_on(const RunContext& context, Server& incumbent,
                      const RestorationResult& outcome);

// The same for a switch that was made, and could not be finished.
std::string advice_after_switch(const RunContext& context, Server& arrived,
                                const RestorationResult& outcome);

// The commands that stop the services which the run started and could not stop. Empty if none.
std::string commands_to_stop_the_rest(const RunContext& context);

// Throws TrialFailure if one of the campaign's checks fails even before the trial.
void take_first_snapshot(RunContext& context, const Server& incumbent);

// What a resumed run must find as the interrupted one did, lest it take damage for the baseline.
std::vector<std::string> lasting_changes(RunContext& context, const bundle::Snapshot& earlier);

// Gives the host up to `seconds` to be as it was, and journals how it is by then. Returns what is
// not as it was, in words for the operator.
std::vector<std::string> take_last_snapshot(RunContext& context, const Server& incumbent,
                                            double seconds);

// A second qualify process, in a session of its own, that restores the incumbent and seals the
// bundle if this one is killed.

class Guardian {
 public:
  // Saves the undo log and starts the process.
  explicit Guardian(const RunContext& context);
  Guardian(const Guardian&) = delete;
  Guardian& operator=(const Guardian&) = delete;
  // Dismisses it if the run has reached its end, and otherwise leaves it to do its work.
  ~Guardian();

 private:
  const Undo& undo_;
  fs::path log_;
  std::optional<host::DetachedProcess> process_;
};

}  // namespace qualify::runner
