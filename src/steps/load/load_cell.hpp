// One level of load on a server, and the figures that come of it.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "engine/chat.hpp"
#include "qualify/steps/timings.hpp"

namespace qualify::steps {

struct LoadLevel {
  std::string prefix;  // of its metrics and cases; empty unless the step sweeps several levels
  std::size_t concurrency = 0;
  std::optional<double> rate;     // requests a second, for an open loop
  std::optional<double> speedup;  // of a log's own times, for another

  bool is_open() const { return rate || speedup; }
};

class LoadCell {
 public:
  // `limits` holds the bounds that a request must keep to count as goodput, by figure name.
  LoadCell(LoadLevel level, std::map<std::string, double> limits);

  // The server is idle between rounds, and that time does not count.
  void end_round();

  // Adds the figures of an eligible attempt to its facts.
  void add(std::uint64_t case_number, const Answer& answer, Attempt& attempt);

  // Of its requests, those that kept every limit. One that a rate limit held back did not.
  double good_share() const;
  void report(Outcome& outcome) const;
  static std::vector<campaign::MetricKind> metrics(const std::string& prefix, bool has_limits);

 private:
  bool within_limits(const Figures& figures) const;
  Measure rate_of(const std::map<std::uint64_t, double>& amounts) const;
  void doubt_if_lagging(Outcome& outcome) const;
  void doubt_if_rate_limited(Outcome& outcome) const;

  LoadLevel level_;
  std::map<std::string, double> limits_;
  Timings timings_;
  TokenSizes sizes_;
  std::map<std::uint64_t, double> seconds_;  // these three by case
  std::map<std::uint64_t, double> tokens_;
  std::map<std::uint64_t, double> good_;
  bool any_failed_ = false;

  std::vector<std::int64_t> round_sends_us_;
  std::vector<std::int64_t> round_ends_us_;
  std::int64_t wall_us_ = 0;
  std::vector<double> lags_ms_;

  std::size_t rate_limited_ = 0;  // requests that gave no figure for that reason
  std::vector<std::int64_t> round_waits_us_;
  std::int64_t waited_us_ = 0;  // by those, while others were being timed
};

}  // namespace qualify::steps
