// One step on one profile, as a pure state machine: the same observations in the same order always
// give the same actions and the same outcome. The runner performs the actions; the gate feeds in
// the stored observations instead, and so notices one that is missing, extra or altered.
#pragma once

#include <functional>
#include <memory>
#include <vector>

#include "qualify/bundle/identity.hpp"
#include "qualify/campaign/plan.hpp"
#include "qualify/steps/action.hpp"
#include "qualify/steps/outcome.hpp"

namespace qualify::steps {

// How many attempts of each step a smoke run counts.
inline constexpr std::uint64_t smoke_attempts = 4;

struct Context {
  const campaign::Plan* plan = nullptr;
  const campaign::Step* step = nullptr;
  const campaign::Profile* profile = nullptr;  // null for a kernel step
  bundle::ServerIdentity server;
  // For another profile, in a kind that follows the incumbent: its outcome, which may still grow.
  const Outcome* incumbent = nullptr;
  // The server's own if the campaign has no incumbent. Prompts of this size suit every profile.
  std::optional<std::int64_t> incumbents_context_tokens;
  // With the incumbent. Only against a baseline may it not, and then no times are compared.
  bool shares_a_kind_of_machine = true;
  std::set<std::string> quirks;
};

// For a step on a server. `first_look` is the incumbent's identity, or null.
Context context_of(const campaign::Plan& plan, const campaign::Step& step,
                   const campaign::Profile& profile, const bundle::Identity& own,
                   const bundle::Identity* first_look, const Outcome* incumbent);

using AttemptSink = std::function<void(const Attempt&)>;

class StepMachine {
 public:
  // `sink` sees each attempt in full as it is graded, and may be empty.
  StepMachine(Context context, AttemptSink sink);
  StepMachine(StepMachine&&) noexcept;
  ~StepMachine();

  // The actions asked for since the last call. They may run at the same time.
  std::vector<Action> take_actions();

  // Throws VerifyError unless it answers an action that is still open.
  void observe(Observation observation);

  // The step has nothing open and lets another profile go next. It carries on at resume().
  bool paused() const;
  void resume();

  bool finished() const;
  const Outcome& outcome() const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace qualify::steps
