#include "qualify/steps/machine.hpp"

#include <fmt/core.h>

#include "qualify/base/errors.hpp"
#include "qualify/steps/kind.hpp"
#include "qualify/steps/session.hpp"

namespace qualify::steps {

Context context_of(const campaign::Plan& plan, const campaign::Step& step,
                   const campaign::Profile& profile, const bundle::Identity& own,
                   const bundle::Identity* first_look, const Outcome* incumbent) {
  return {&plan,
          &step,
          &profile,
          own.server,
          incumbent,
          (first_look != nullptr ? *first_look : own).server.context_tokens,
          !plan.run.baseline || first_look == nullptr ||
              bundle::why_machines_differ(*first_look, own).empty(),
          own.quirks};
}

struct StepMachine::State {
  State(Context context, AttemptSink sink)
      : session(std::move(context), std::move(sink)),
        script(kind_of(*session.context().step).script(session)) {}

  void notice_end() {
    if (script.done()) {
      script.await_resume();
      session.outcome().finished = true;
    }
  }

  Session session;
  Task<> script;
};

StepMachine::StepMachine(Context context, AttemptSink sink)
    : state_(std::make_unique<State>(std::move(context), std::move(sink))) {
  state_->script.start();
  state_->notice_end();
}

StepMachine::StepMachine(StepMachine&&) noexcept = default;
StepMachine::~StepMachine() = default;

std::vector<Action> StepMachine::take_actions() {
  return std::exchange(state_->session.untaken_, {});
}

void StepMachine::observe(Observation observation) {
  const std::uint64_t id = observation.action.id;
  const auto entry = state_->session.open_.extract(id);
  if (entry.empty()) {
    throw VerifyError("observation {} is repeated, out of order or not in the plan", id);
  }
  Session::Open& open = *entry.mapped();
  if (open.action.request != observation.action.request) {
    throw VerifyError("observation {} is not of the request that the plan calls for", id);
  }
  open.result = std::move(observation.result);
  open.waiter.resume();
  state_->notice_end();
}

bool StepMachine::paused() const {
  return static_cast<bool>(state_->session.paused_);
}

void StepMachine::resume() {
  std::exchange(state_->session.paused_, nullptr).resume();
  state_->notice_end();
}

bool StepMachine::finished() const {
  return outcome().finished;
}

const Outcome& StepMachine::outcome() const {
  return state_->session.outcome();
}

}  // namespace qualify::steps
