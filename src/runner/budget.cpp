#include "budget.hpp"

#include <algorithm>

#include "qualify/bundle/records.hpp"
#include "qualify/host/process.hpp"

namespace qualify::runner {
namespace {

using Moment = std::optional<Budget::Clock::time_point>;

Moment after(Budget::Clock::time_point start, std::optional<double> seconds) {
  return seconds ? Moment(start + host::to_duration(std::max(*seconds, 0.0))) : std::nullopt;
}

std::optional<double> seconds_until(Moment moment) {
  return moment
             ? std::optional(std::chrono::duration<double>(*moment - Budget::Clock::now()).count())
             : std::nullopt;
}

}  // namespace

// Deciding and sealing must fit in too.
void Budget::begin(Clock::time_point began, std::optional<double> seconds) {
  began_ = began;
  budget_end_ = after(
      began, seconds ? std::optional(*seconds - std::clamp(*seconds / 50, 0.3, 10.0)) : seconds);
}

void Budget::begin_downtime(std::optional<double> seconds) {
  downtime_end_ = downtime_end_ ? downtime_end_ : after(Clock::now(), seconds);
}

void Budget::set_aside(double seconds) {
  if (budget_end_) {
    *budget_end_ -= host::to_duration(seconds);
  }
}

const char* Budget::spent_on() const {
  if (seconds_until(downtime_end_).value_or(1) <= 0) {
    return bundle::cause::max_downtime;
  }
  return seconds_until(budget_end_).value_or(1) <= 0 ? bundle::cause::budget : nullptr;
}

double Budget::seconds_spent() const {
  return -*seconds_until(began_);
}

std::optional<double> Budget::seconds_left() const {
  return seconds_until(budget_end_ && downtime_end_ ? std::min(budget_end_, downtime_end_)
                                                    : std::max(budget_end_, downtime_end_));
}

void Budget::give_share(double parts) {
  const std::optional<double> left = seconds_left();
  give_seconds(left ? std::optional((*left - std::clamp(*left / 10, 0.5, 15.0)) / parts) : left);
}

void Budget::give_seconds(std::optional<double> seconds) {
  share_end_ = after(Clock::now(), seconds);
}

std::optional<double> Budget::share_left() const {
  return seconds_until(share_end_);
}

}  // namespace qualify::runner
