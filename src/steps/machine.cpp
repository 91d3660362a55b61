#include "qualify/steps/machine.hpp"

#include <fmt/core.h>

#include "kind.hpp"
#include "qualify/evidence/errors.hpp"
#include "session.hpp"

namespace qualify::steps {

struct Machine::State {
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

Machine::Machine(Context context, AttemptSink sink)
    : state_(std::make_unique<State>(std::move(context), std::move(sink))) {
  state_->script.start();
  state_->notice_end();
}

Machine::Machine(Machine&&) noexcept = default;
Machine::~Machine() = default;

std::vector<Action> Machine::take_actions() {
  return std::exchange(state_->session.untaken_, {});
}

void Machine::observe(Observation observation) {
  const std::uint64_t id = observation.action.id;
  const auto entry = state_->session.open_.extract(id);
  if (entry.empty()) {
    throw evidence::VerifyError(
        fmt::format("observation {} is repeated, out of order or not in the plan", id));
  }
  Session::Open& open = *entry.mapped();
  if (open.action.request != observation.action.request) {
    throw evidence::VerifyError(
        fmt::format("observation {} is not of the request that the plan calls for", id));
  }
  open.result = std::move(observation.result);
  open.waiter.resume();
  state_->notice_end();
}

bool Machine::paused() const {
  return static_cast<bool>(state_->session.paused_);
}

void Machine::resume() {
  std::exchange(state_->session.paused_, nullptr).resume();
  state_->notice_end();
}

bool Machine::finished() const {
  return outcome().finished;
}

const Outcome& Machine::outcome() const {
  return state_->session.outcome();
}

}  // namespace qualify::steps
