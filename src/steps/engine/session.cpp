#include "qualify/steps/session.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "qualify/steps/outcome.hpp"

namespace qualify::steps {
namespace {

// Waiting out every case of a hung server could keep the incumbent down for hours.
constexpr int most_timeouts_in_a_row = 5;

}  // namespace

Session::Session(Context context, AttemptSink sink)
    : context_(std::move(context)), sink_(std::move(sink)) {}

Random Session::cases(std::string_view label) const {
  return Random(fmt::format("{}/{}", context_.plan->campaign.seed, label));
}

Random Session::fresh(std::string_view label) const {
  return Random(fmt::format("{}/{}/{}", nonce(), context_.step->id, label));
}

std::coroutine_handle<>& Session::submit(Open& open) {
  untaken_.push_back(open.action);
  open_[open.action.id] = &open;
  return open.waiter;
}

Task<std::int64_t> Session::wait(std::int64_t duration_us) {
  const WaitAction action{duration_us};
  const Done<WaitAction> done = co_await perform(action);
  co_return done.result.now_us;
}

Task<> Session::pause() {
  co_await Parking{&paused_};
}

Task<> Session::work_through(std::size_t& next, std::size_t count,
                             const std::function<Task<>(std::size_t)>& body) const {
  while (next < count && !cut_short()) {
    co_await body(next++);
  }
}

Task<> Session::for_each(std::size_t count, std::size_t concurrency,
                         std::function<Task<>(std::size_t)> body) {
  count = context_.plan->run.smoke ? std::min(count, smoke_attempts) : count;
  std::size_t next = 0;
  std::vector<Task<>> workers;
  while (workers.size() < std::min(count, concurrency)) {
    workers.push_back(work_through(next, count, body));
    workers.back().start();
  }
  for (Task<>& worker : workers) {
    co_await worker;
  }
}

bool Session::is_paired() const {
  return std::ranges::any_of(context_.step->profiles, [&](const std::string& name) {
    return context_.plan->campaign.profile(name)->role != campaign::Role::candidate;
  });
}

void Session::record(const Attempt& attempt) {
  if (attempt.counted && was_not_recorded(attempt)) {
    Attempt shown = attempt;
    shown.counted = false;
    record(shown);
    return;
  }
  replies_.erase(attempt.id);
  if (sink_) {
    sink_(attempt);
  }
  outcome_.add(attempt);
  if (!attempt.counted) {
    return;
  }
  if (context_.plan->run.smoke && outcome_.attempts() == smoke_attempts) {
    outcome_.cut_short = "this is a smoke run";
  }
  const bool timed_out = attempt.failure && attempt.failure->timed_out();
  timeouts_in_a_row_ = timed_out ? timeouts_in_a_row_ + 1 : 0;
  if (cut_short() || !attempt.failure || context_.profile == nullptr) {
    return;
  }
  if (timeouts_in_a_row_ == most_timeouts_in_a_row) {
    outcome_.cut_short = fmt::format("{} attempts in a row timed out", most_timeouts_in_a_row);
  } else if (profile().role == campaign::Role::candidate && settings()["stop_on_failure"].flag()) {
    outcome_.cut_short = fmt::format("{} failed, and stop_on_failure is set", attempt.id);
  }
}

void Attempt::fail(std::string cause, std::string message, Layer layer) {
  if (!failure) {
    failure = Failure{layer, std::move(cause), std::move(message)};
  }
}

void Outcome::add(const Attempt& attempt) {
  if (!attempt.counted) {
    return;
  }
  if (attempt.failure) {
    verdicts.push_back({attempt.id, std::make_shared<const Failure>(*attempt.failure)});
  } else if (attempt.listed) {
    verdicts.push_back({attempt.id});
  } else {
    ++unlisted_passes;
  }
}

std::size_t Outcome::passes() const {
  return unlisted_passes +
         std::ranges::count_if(verdicts, [](const Verdict& verdict) { return !verdict.failure; });
}

}  // namespace qualify::steps
