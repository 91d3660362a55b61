#include "rate_search.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "qualify/steps/rounds.hpp"

namespace qualify::steps {
namespace {

constexpr double rung_ratio = 1.022;
constexpr int rungs_to_double = 32;
constexpr double lowest_rate = 0.01;
constexpr int highest_rung = 20 * rungs_to_double;  // about 10,000 a second
constexpr double least_good_share = 0.9;
constexpr std::size_t fewest_requests = 10;
constexpr std::size_t most_requests = 20'000;

// To three digits, and by plain arithmetic, which is the same on every machine.
double rate_at(int rung) {
  double rate = lowest_rate;
  for (int step = 0; step < rung; ++step) {
    rate *= rung_ratio;
  }
  return std::stod(fmt::format("{:.3g}", rate));
}

}  // namespace

RateSearch::RateSearch(double seconds_alone, const std::map<std::string, double>& limits)
    : patience_seconds_(std::max(seconds_alone, 0.05)) {
  for (const auto& [name, limit] : limits) {
    patience_seconds_ = std::max(patience_seconds_, name.ends_with("_ms") ? limit / 1e3 : 0);
  }
  while (first_rung_ < highest_rung - rungs_to_double &&
         rate_at(first_rung_) * patience_seconds_ < 1) {
    first_rung_ += rungs_to_double;
  }
}

std::optional<int> RateSearch::next_rung() const {
  if (kept_ && missed_) {
    return *missed_ - *kept_ > 1 ? std::optional((*kept_ + *missed_) / 2) : std::nullopt;
  }
  // Far below one request at a time, no lower rate would do better.
  const int lowest_rung = std::max(first_rung_ - 4 * rungs_to_double, 0);
  const int rung = kept_     ? *kept_ + rungs_to_double
                   : missed_ ? *missed_ - rungs_to_double
                             : first_rung_;
  return rung >= lowest_rung && rung <= highest_rung ? std::optional(rung) : std::nullopt;
}

// An overload of a tenth takes ten times the limit to fill the queue, so a finer step takes longer.
std::optional<RateTrial> RateSearch::next() const {
  const std::optional<int> rung = next_rung();
  if (!rung) {
    return std::nullopt;
  }
  const int gap = kept_ && missed_ ? *missed_ - *kept_ : 2 * rungs_to_double;
  const double seconds = patience_seconds_ * (gap > rungs_to_double       ? 8
                                              : gap > rungs_to_double / 4 ? 20
                                                                          : 50);
  const double rate = rate_at(*rung);
  return RateTrial{
      rate, std::clamp(static_cast<std::size_t>(rate * seconds), fewest_requests, most_requests)};
}

void RateSearch::observe(double good_share, const std::string& doubt) {
  const bool kept = good_share >= least_good_share;
  (kept ? kept_ : missed_) = next_rung();
  doubt_ = kept ? doubt_ : doubt;  // a late client can only make a rate miss
}

void RateSearch::report(Outcome& outcome) const {
  const bool ended = !next_rung();
  Measure& highest = outcome.measures[max_rate_metric];
  highest.value = kept_   ? std::optional(rate_at(*kept_))
                  : ended ? std::optional(0.0)
                          : std::nullopt;
  highest.doubt = doubt_;
  outcome.measures[failing_rate_metric].value =
      missed_ ? std::optional(rate_at(*missed_)) : std::nullopt;
  if (!ended) {
    outcome.notes.emplace_back("the search for the highest rate ran out of time");
  }
}

}  // namespace qualify::steps
