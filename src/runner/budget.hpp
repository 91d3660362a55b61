// The time that a run has left, by its budget and by its max_downtime.
#pragma once

#include <chrono>
#include <optional>

namespace qualify::runner {

class Budget {
 public:
  using Clock = std::chrono::steady_clock;

  void begin(Clock::time_point began, std::optional<double> seconds);
  // Only the first call counts.
  void begin_downtime(std::optional<double> seconds);
  // Keeps that much of the budget for work that follows the trial.
  void set_aside(double seconds);

  // The cause of the journal's failure, once either has run out. Else null.
  const char* spent_on() const;
  double seconds_spent() const;
  std::optional<double> seconds_left() const;

  // Gives the step that begins now one part in so many of what is left, less the time that it takes
  // to end a sitting. With no limit, the step has none.
  void give_share(double parts);
  void give_seconds(std::optional<double> seconds);
  std::optional<double> share_left() const;

 private:
  Clock::time_point began_ = Clock::now();
  std::optional<Clock::time_point> budget_end_;
  std::optional<Clock::time_point> downtime_end_;
  std::optional<Clock::time_point> share_end_;
};

}  // namespace qualify::runner
