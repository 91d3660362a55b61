#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "qualify/decide/pairing.hpp"
#include "rules.hpp"

namespace qualify::decide {
namespace {

constexpr double fewest_comparable_tokens = 0.8;
// How far the gain in decoding may outrun the gain over whole requests, when there is none of that.
constexpr double widest_credible_gap = 4;

std::optional<double> ratio_of(const Measures& measures, const campaign::Gate& gate,
                               const std::string& metric) {
  const std::optional<double> ours = measures.of(campaign::candidate_name, metric).value;
  const std::optional<double> theirs = measures.of(gate.relative_to, metric).value;
  return ours > 0 && theirs > 0 ? std::optional(*ours / *theirs) : std::nullopt;
}

}  // namespace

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

std::string flattery(const Measures& measures, const campaign::Gate& gate) {
  // Of "speed.c4.e2e_ms.p50": "speed.c4." and "e2e_ms".
  const std::size_t end = gate.metric.rfind('.');
  const std::size_t start = gate.metric.rfind('.', end - 1) + 1;
  const std::string cell = gate.metric.substr(0, start);
  const std::string name = gate.metric.substr(start, end - start);

  const auto tokens = ratio_of(measures, gate, cell + "output_tokens.mean");
  const auto duration = ratio_of(measures, gate, cell + "e2e_ms.mean");
  const auto decoding = ratio_of(measures, gate, cell + "decode_tok_s.p50");
  if (name == "e2e_ms" && tokens && *tokens < fewest_comparable_tokens) {
    return fmt::format(
        "the candidate wrote only {} times as many tokens; fix the length with words or ignore_eos",
        figure(*tokens));
  }
  const bool of_decoding = name == "decode_tok_s" || name == "itl_ms" || name == "stall_ms";
  if (!of_decoding || !tokens || !duration || !decoding) {
    return "";
  }
  const double whole_gain = *tokens / *duration;
  if (whole_gain < 1 && *decoding > widest_credible_gap * whole_gain) {
    return fmt::format(
        "its whole requests take {} times as long, so it may hold its output back and send it in a "
        "burst",
        figure(*duration));
  }
  return "";
}

}  // namespace qualify::decide
