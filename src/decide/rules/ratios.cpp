
#include <algorithm>
#include <cmath>

#include "qualify/decide/pairing.hpp"
#include "rules.hpp"

namespace qualify::decide {

std::optional<RatioEstimate> estimate_ratio(const Evidence& run, const Measures& measures,
                                            const campaign::Gate& gate) {
  if (gate.quantity() == "pass_rate") {
    const steps::Outcome ours = by_sample(*run.outcome(gate.step(), campaign::candidate_name));
    const steps::Outcome theirs = by_sample(*run.outcome(gate.step(), gate.relative_to));
    return RatioEstimate{stats::pass_rate_ratio(pair_passes(ours, theirs), gate.confidence),
                         ours.attempts()};
  }
  const steps::Measure& ours = measures.of(campaign::candidate_name, gate.metric);
  const steps::Measure& theirs = measures.of(gate.relative_to, gate.metric);
  if (!ours.samples || !theirs.samples) {
    return std::nullopt;
  }
  std::vector<stats::Share> candidate;
  std::vector<stats::Share> baseline;
  for (const auto& [case_number, share] : *ours.samples) {
    if (const auto* other = find_in(*theirs.samples, case_number)) {
      candidate.push_back(share);
      baseline.push_back(*other);
    }
  }
  return RatioEstimate{ours.percent == 0
                           ? stats::quotient_ratio(candidate, baseline, gate.confidence)
                           : stats::percentile_ratio(mapped(candidate, &stats::Share::amount),
                                                     mapped(baseline, &stats::Share::amount),
                                                     ours.percent, gate.confidence),
                       candidate.size()};
}

// A bound's distance from the ratio shrinks with the square root of the number of cases.
std::optional<std::size_t> cases_to_settle(const GateResult& result, std::size_t cases) {
  constexpr double too_many = 1e5;
  double most = 0;
  for (const std::optional<double>& limit : {result.gate.at_least, result.gate.at_most}) {
    if (!limit) {
      continue;
    }
    const std::optional<double> bound =
        *limit < *result.ratio ? result.bounds.lower : result.bounds.upper;
    if (!bound) {
      return std::nullopt;
    }
    const double shrink = (*result.ratio - *bound) / (*result.ratio - *limit);
    most = std::max(most, static_cast<double>(cases) * shrink * shrink);
  }
  if (most <= static_cast<double>(cases) || most >= too_many) {
    return std::nullopt;
  }
  return static_cast<std::size_t>(std::ceil(most));
}

}  // namespace qualify::decide
