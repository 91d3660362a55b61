// Searches for the highest rate of random arrivals at which nine requests in ten keep their limits.
// It doubles the rate in short trials, and then bisects in longer ones.
#pragma once

#include <map>
#include <optional>
#include <string>

#include "qualify/steps/outcome.hpp"

namespace qualify::steps {

struct RateTrial {
  double rate = 0;
  std::size_t requests = 0;

  double seconds() const { return static_cast<double>(requests) / rate; }
};

class RateSearch {
 public:
  RateSearch(double seconds_alone, const std::map<std::string, double>& limits);

  // Nothing once it has ended.
  std::optional<RateTrial> next() const;
  // `doubt` is why that trial's times cannot be trusted, if they cannot.
  void observe(double good_share, const std::string& doubt);
  void report(Outcome& outcome) const;

 private:
  // Rates lie on one ladder, so that two profiles are tried at the same ones.
  std::optional<int> next_rung() const;

  double patience_seconds_;  // a queue must have time to grow past the limits
  int first_rung_ = 0;
  std::optional<int> kept_;
  std::optional<int> missed_;
  std::string doubt_;
};

}  // namespace qualify::steps
