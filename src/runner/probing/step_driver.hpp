// One step on one profile: performs what its machine asks for, and records what comes of it.
#pragma once

#include <map>
#include <vector>

#include "qualify/steps/action.hpp"
#include "qualify/steps/machine.hpp"
#include "qualify/steps/outcome.hpp"
#include "serving/server.hpp"

namespace qualify::runner {

class StepDriver {
 public:
  // `server` is null for a kernel step. `incumbent` is null unless the profile follows it.
  // `on_attempt` is called as each attempt is graded.
  StepDriver(RunContext& context, const campaign::Step& step, Server* server,
             const steps::Outcome* incumbent, steps::AttemptSink on_attempt);

  // Runs until the step ends, or pauses for another profile. `on_tick` is called often.
  void take_turn(const std::function<void()>& on_tick);

  // Null unless the step waits for the other profiles.
  const steps::MeetAction* meeting() const;
  void end_meeting(steps::Disputes disputes);

  const steps::Outcome& outcome() const { return machine_.outcome(); }
  const std::string& profile() const { return receipt_.profile; }

  // Abandons any request in progress, and writes the receipt if the step began.
  void close();

 private:
  void catch_up();
  void start_actions();
  void await_result();
  void watch_for_a_stall();
  void finish_request(const client::Completion& completion);
  void observe(steps::Action action, steps::Result result);

  RunContext& context_;
  const campaign::Step& step_;
  Server* server_;
  bundle::Receipt receipt_;
  steps::StepMachine machine_;
  bundle::SegmentWriter segments_;
  std::map<std::uint64_t, steps::Action> requests_;  // in progress, by id
  std::map<std::uint64_t, std::int64_t> due_us_;     // when each of those was to be sent
  bool stalled_ = false;
  std::multimap<std::int64_t, steps::Action> waits_;  // by the time at which they end
  std::vector<steps::Action> unanswered_;             // asked for before an interruption
  std::optional<steps::Action> meeting_;
  // The step's clock is the client's plus this, so that it stands still over an interruption.
  std::int64_t clock_shift_us_ = 0;
  std::optional<std::int64_t> stopped_at_us_;
  bool owes_receipt_ = false;
};

// Runs the step on each of the servers that it probes, which take turns; or once, if it is a kernel
// step. Returns the candidate's outcome, or an empty one if the candidate was not among them.
steps::Outcome run_step(RunContext& context, const campaign::Step& step,
                        const std::vector<Server*>& servers);

// The incumbent's, in this process or an earlier one. Null if it has not taken the step.
const steps::Outcome* earlier_outcome(RunContext& context, const campaign::Step& step);

// Runs a `command` step's harness against the server, and keeps its log and results as sidecars.
// Nothing that it started outlives the call. Throws Interrupted on a signal.
steps::HarnessRun run_harness(const campaign::Step& step, Server& server, RunContext& context);

}  // namespace qualify::runner
