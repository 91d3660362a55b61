#include <algorithm>
#include <cmath>
#include <numbers>

#include "qualify/base/text.hpp"
#include "qualify/decide/pairing.hpp"
#include "qualify/stats/sequential.hpp"
#include "rules.hpp"

namespace qualify::decide {
namespace {

using campaign::Gate;
using steps::Standing;

// A bound's distance from the ratio shrinks with the square root of the number of cases.
std::optional<std::size_t> cases_to_settle(const Gate& gate, double ratio,
                                           const stats::Bounds& bounds, std::size_t cases) {
  constexpr double too_many = 1e5;
  double most = 0;
  for (const std::optional<double>& limit : {gate.at_least, gate.at_most}) {
    if (!limit) {
      continue;
    }
    const std::optional<double> bound = *limit < ratio ? bounds.lower : bounds.upper;
    if (!bound) {
      return std::nullopt;
    }
    const double shrink = (ratio - *bound) / (ratio - *limit);
    most = std::max(most, static_cast<double>(cases) * shrink * shrink);
  }
  if (most <= static_cast<double>(cases) || most >= too_many) {
    return std::nullopt;
  }
  return static_cast<std::size_t>(std::ceil(most));
}

RatioEstimate of_fixed_count(const Gate& gate, double ratio, const stats::Bounds& bounds,
                             std::size_t cases) {
  const std::optional<std::size_t> enough = cases_to_settle(gate, ratio, bounds, cases);
  return {ratio, bounds, steps::standing_of(gate, ratio, bounds),
          fmt::format("{} cases cannot settle that with {:g}% confidence; {}", cases,
                      100 * gate.confidence,
                      enough ? fmt::format("about {} would", *enough) : "it would take many more")};
}

RatioEstimate of_samples(const Gate& gate, double ratio, const steps::Measure& ours,
                         const steps::Measure& theirs) {
  std::vector<stats::Share> candidate;
  std::vector<stats::Share> baseline;
  for (const auto& [case_number, share] : *ours.samples) {
    if (const auto* other = find_in(*theirs.samples, case_number)) {
      const bool is_no_difference =
          gate.floor > 0 &&
          std::abs(share.amount / share.weight - other->amount / other->weight) <= gate.floor;
      candidate.push_back(is_no_difference ? *other : share);
      baseline.push_back(*other);
    }
  }
  return of_fixed_count(gate, ratio,
                        ours.percent == 0
                            ? stats::quotient_ratio(candidate, baseline, gate.confidence)
                            : stats::percentile_ratio(mapped(candidate, &stats::Share::amount),
                                                      mapped(baseline, &stats::Share::amount),
                                                      ours.percent, gate.confidence),
                        candidate.size());
}

constexpr const char* wait_for_quiet = "run again when the machine is steady";

// A candidate that serves apart gets no more rounds than the incumbent took, whatever the budget.
bool time_would_add_rounds(const Evidence& run, const Gate& gate, std::size_t pairs,
                           const steps::Samples& theirs) {
  const bool takes_what_is_there =
      gate.relative_to == campaign::incumbent_name && pairs >= theirs.size() &&
      (run.facts.baseline || (run.campaign.step(campaign::repeat_prefix + gate.step()) != nullptr &&
                              steps::equal_would_pass(gate, theirs)));
  return pairs < steps::most_rounds && !takes_what_is_there;
}

RatioEstimate of_one_turn(const Evidence& run, const Gate& gate, const steps::Measure& ours,
                          const steps::Measure& theirs) {
  const steps::RoundsEstimate found = steps::estimate_rounds(gate, ours, theirs);
  RatioEstimate estimate{found.ratio, found.bounds, found.standing,
                         plural(found.pairs, "round") + " did not settle that", wait_for_quiet};
  const std::optional<std::size_t> more = steps::rounds_to_settle(gate, found);
  if (!more) {
    estimate.why_open = fmt::format(
        "the limit lies within the margin for noise between launches, {:.1f}%", 100 * found.margin);
    if (run.campaign.profile(campaign::candidate_name)->launch == campaign::Launch::attached) {
      estimate.remedy = "let qualify start the candidate, as --try does, to measure more launches";
    }
  } else if (time_would_add_rounds(run, gate, found.pairs, *theirs.samples)) {
    const double seconds = static_cast<double>(*more) * (ours.round_seconds + theirs.round_seconds);
    estimate.remedy =
        fmt::format("give it more time: about {}, for {} more, probably would settle it",
                    duration_text(std::max(seconds, 1.0)), plural(*more, "round"));
  }
  return estimate;
}

// The machine may have changed between the incumbent's turn and the candidate's, so the gate must
// come out alike against the incumbent before and after.
RatioEstimate between_two_turns(RatioEstimate before, const RatioEstimate& after, double drift) {
  const stats::Bounds& other = after.bounds;
  stats::Bounds& bounds = before.bounds;
  bounds.lower = std::min(bounds.lower, other.lower);
  bounds.upper = bounds.upper && other.upper ? std::max(bounds.upper, other.upper) : std::nullopt;
  if (before.standing != after.standing) {
    before.why_open =
        fmt::format("the incumbent's own figure moved by {:+.1f}% across the candidate's turn",
                    100 * (drift - 1));
    before.remedy = before.standing == Standing::open ? before.remedy : wait_for_quiet;
    before.standing = Standing::open;
  }
  return before;
}

RatioEstimate of_rounds(const Evidence& run, const Gate& gate, const steps::Measure& ours,
                        const steps::Measure& theirs) {
  RatioEstimate estimate = of_one_turn(run, gate, ours, theirs);
  const std::string repeat = campaign::repeat_prefix + gate.step();
  if (gate.relative_to != campaign::incumbent_name || run.campaign.step(repeat) == nullptr) {
    return estimate;
  }
  const steps::Outcome* outcome = run.complete_outcome(repeat, gate.relative_to);
  const steps::Measure* later =
      outcome == nullptr ? nullptr : find_in(outcome->measures, gate.quantity());
  if (later == nullptr || !later->value || !later->is_by_rounds()) {
    estimate.standing = Standing::open;
    estimate.why_open = "the incumbent was not measured again after the candidate's turn";
    estimate.remedy.clear();
    return estimate;
  }
  return between_two_turns(estimate, of_one_turn(run, gate, ours, *later),
                           *theirs.value > 0 ? *later->value / *theirs.value : 1);
}

// Each side's rate lies between the one that it kept and the one that it missed.
RatioEstimate of_searches(const Measures& measures, const Gate& gate, double ours, double theirs) {
  const auto missed = [&](const std::string& profile) {
    return measures.of(profile, gate.step() + "." + steps::failing_rate_metric).value;
  };
  stats::Bounds bounds;
  if (const std::optional<double> rate = missed(gate.relative_to)) {
    bounds.lower = ours / *rate;
  }
  if (const std::optional<double> rate = missed(campaign::candidate_name)) {
    bounds.upper = *rate / theirs;
  }
  bounds = stats::widened(bounds, ours / theirs, gate.margin);
  return {
      ours / theirs, bounds, steps::standing_of(gate, ours / theirs, bounds),
      "the limit lies within the steps of the search and the margin for noise between launches"};
}

}  // namespace

std::optional<RatioEstimate> estimate_ratio(const Evidence& run, const Measures& measures,
                                            Gate gate) {
  // A baseline did not take turns, and was not measured again, so the machine's drift comes on top
  // of the noise between launches.
  const bool is_apart = run.facts.baseline && gate.relative_to == campaign::incumbent_name;
  gate.margin *= is_apart ? std::numbers::sqrt2 : 1;
  const steps::Measure& ours = measures.of(campaign::candidate_name, gate.metric);
  const steps::Measure& theirs = measures.of(gate.relative_to, gate.metric);
  if (ours.is_by_rounds() && theirs.is_by_rounds()) {
    return of_rounds(run, gate, ours, theirs);
  }
  const bool is_no_difference =
      gate.floor > 0 && std::abs(*ours.value - *theirs.value) <= gate.floor;
  if (*theirs.value <= 0 && !is_no_difference) {
    return std::nullopt;
  }
  const double ratio = is_no_difference ? 1 : *ours.value / *theirs.value;
  if (gate.quantity() == "pass_rate") {
    const steps::Outcome own = by_sample(*run.outcome(gate.step(), campaign::candidate_name));
    const steps::Outcome other = by_sample(*run.outcome(gate.step(), gate.relative_to));
    return of_fixed_count(gate, ratio,
                          stats::pass_rate_ratio(pair_passes(own, other), gate.confidence),
                          own.attempts());
  }
  if (gate.quantity() == steps::max_rate_metric && !is_no_difference) {
    return of_searches(measures, gate, *ours.value, *theirs.value);
  }
  if (!ours.samples || !theirs.samples) {
    return RatioEstimate{ratio, {}, steps::standing_of(gate, ratio, {ratio, ratio})};
  }
  // Such a step may have stopped on what it saw, and a bound for a fixed count would not hold.
  const campaign::Step* step = run.campaign.step(gate.step());
  if (step != nullptr && step->goes_by_rounds) {
    return RatioEstimate{ratio,
                         {},
                         Standing::open,
                         "the step went by rounds, which bound only a median or a throughput"};
  }
  RatioEstimate estimate = of_samples(gate, ratio, ours, theirs);
  if (is_apart && is_of_the_machine(gate)) {
    estimate.bounds = stats::widened(estimate.bounds, ratio, gate.margin);
    estimate.standing = steps::standing_of(gate, ratio, estimate.bounds);
    estimate.why_open += fmt::format(
        "; against a baseline, the bounds also have a margin of {:.1f}%", 100 * gate.margin);
  }
  return estimate;
}

}  // namespace qualify::decide
