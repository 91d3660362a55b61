// What a step's script works with: its settings, a way to act, and a place for its results.
#pragma once

#include <coroutine>
#include <functional>
#include <map>
#include <string_view>
#include <vector>

#include "qualify/protocol/request.hpp"
#include "qualify/steps/machine.hpp"
#include "qualify/steps/random.hpp"
#include "qualify/steps/task.hpp"

namespace qualify::steps {

template <typename Asked>
struct Done {
  std::uint64_t id = 0;
  typename Asked::Result result;
};

class Session {
 public:
  Session(Context context, AttemptSink sink);

  const Context& context() const { return context_; }
  const campaign::Inputs& inputs() const { return context_.plan->inputs; }
  const std::string& nonce() const {
    return context_.plan->run.nonce_for(*context_.step, context_.profile);
  }
  const campaign::Value& settings() const { return context_.step->settings; }
  const campaign::Profile& profile() const { return *context_.profile; }
  // Its answers come from a baseline, which may lack some.
  bool is_recorded() const {
    return context_.profile != nullptr && profile().launch == campaign::Launch::recorded;
  }
  Outcome& outcome() { return outcome_; }

  // The same on every profile and in every run of the campaign.
  Random cases(std::string_view label) const;
  // The same on every profile, and new in each run, so that no cache has seen it.
  Random fresh(std::string_view label) const;

  template <typename Asked>
  Task<Done<Asked>> perform(Asked asked) {
    Open open{{next_id_++, std::move(asked)}};
    co_await Parking{&submit(open)};
    co_return Done<Asked>{open.action.id, std::get<typename Asked::Result>(std::move(open.result))};
  }

  // Waits, and gives the time on the exchanges' clock.
  Task<std::int64_t> wait(std::int64_t duration_us);

  // Lets another profile take a turn, so that noise hits both alike. Nothing may be open.
  Task<> pause();

  // Runs body(0) to body(count - 1) in order, `concurrency` at a time, until the step is cut short.
  Task<> for_each(std::size_t count, std::size_t concurrency,
                  std::function<Task<>(std::size_t)> body);

  // Where chat() keeps an attempt's first replies, until the attempt is recorded.
  std::vector<protocol::Message>& replies_of(const Attempt& attempt) {
    return replies_[attempt.id];
  }

  void record(const Attempt& attempt);
  // Whether anyone reads the facts of the attempts. A decision does not.
  bool facts_are_read() const { return static_cast<bool>(sink_); }
  // Whether another profile's attempts are to be set beside these.
  bool is_paired() const;
  // A script that loops by itself must stop once this holds.
  bool cut_short() const { return !outcome_.cut_short.empty(); }

 private:
  friend class StepMachine;

  // Lives in the frame of the coroutine that waits for it.
  struct Open {
    Action action;
    Result result;
    std::coroutine_handle<> waiter;
  };

  struct Parking : std::suspend_always {
    explicit Parking(std::coroutine_handle<>* where) : place(where) {}
    void await_suspend(std::coroutine_handle<> waiter) const { *place = waiter; }
    std::coroutine_handle<>* place;
  };

  std::coroutine_handle<>& submit(Open& open);
  Task<> work_through(std::size_t& next, std::size_t count,
                      const std::function<Task<>(std::size_t)>& body) const;

  Context context_;
  AttemptSink sink_;
  Outcome outcome_;
  std::uint64_t next_id_ = 1;
  std::vector<Action> untaken_;
  std::map<std::uint64_t, Open*> open_;
  std::map<std::string, std::vector<protocol::Message>> replies_;
  std::coroutine_handle<> paused_;
  int timeouts_in_a_row_ = 0;
};

}  // namespace qualify::steps
