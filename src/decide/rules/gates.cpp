// The campaign's declared limits on the candidate's metrics.
#include <fmt/core.h>

#include <algorithm>

#include "qualify/base/text.hpp"
#include "qualify/decide/pairing.hpp"
#include "qualify/stats/summary.hpp"
#include "qualify/steps/shard.hpp"
#include "rules.hpp"

namespace qualify::decide {
namespace {

bool within(const campaign::Gate& gate, double value) {
  return value >= gate.at_least.value_or(value) && value <= gate.at_most.value_or(value);
}

std::string needs(const campaign::Gate& gate) {
  if (gate.at_least && gate.at_most) {
    return fmt::format("the gate needs {:g} to {:g}", *gate.at_least, *gate.at_most);
  }
  return gate.at_least ? fmt::format("the gate needs at least {:g}", *gate.at_least)
                       : fmt::format("the gate needs at most {:g}", *gate.at_most);
}

Status status_of(steps::Standing standing) {
  constexpr std::array statuses = {Status::passed, Status::failed, Status::inconclusive};
  return statuses.at(static_cast<std::size_t>(standing));
}

// Of an open gate it gives the bounds, since the ratio alone may well keep the limit.
std::string times_as_much(const RatioEstimate& estimate) {
  const stats::Bounds& bounds = estimate.bounds;
  if (estimate.standing == steps::Standing::open && bounds.lower && bounds.upper) {
    return fmt::format(": from {} to {} times as much", figure(*bounds.lower),
                       figure(*bounds.upper));
  }
  return fmt::format(": {} times as much ({:+.2f}%)", figure(estimate.ratio),
                     100 * (estimate.ratio - 1));
}

std::string too_few_rounds(const steps::Measure& measure) {
  const auto missing = static_cast<double>(steps::fewest_rounds - measure.samples->size());
  return fmt::format("it rests on {}, and needs {}; about {} more would do",
                     plural(measure.samples->size(), "round"), steps::fewest_rounds,
                     duration_text(std::max(2 * missing * measure.round_seconds, 1.0)));
}

class GateJudge {
 public:
  GateJudge(const Evidence& run, const Measures& measures, const campaign::Gate& gate,
            Findings& found)
      : run_(run), measures_(measures), found_(found), gate_(gate), result_{gate} {}

  GateResult judge() {
    if (run_.facts.smoke || run_.facts.is_recording || is_across_machines(run_, gate_)) {
      return result_;
    }
    result_.value = measure_on(campaign::candidate_name).value;
    if (gate_.relative_to.empty()) {
      if (usable(campaign::candidate_name)) {
        judge_absolute();
      }
    } else {
      result_.baseline = measure_on(gate_.relative_to).value;
      if (usable(campaign::candidate_name) && usable(gate_.relative_to)) {
        judge_relative();
      }
    }
    return result_;
  }

 private:
  const steps::Measure& measure_on(const std::string& profile) const {
    return measures_.of(profile, gate_.metric);
  }

  std::string digest_of(const std::string& profile) const {
    const bundle::Identity* identity = run_.timeline.identity(profile, bundle::moment::before);
    return identity == nullptr ? "" : identity->digest;
  }

  void block(Status status, const char* code, Attribution attribution, std::string message) {
    result_.status = status;
    found_.block(code, gate_.step(), attribution, std::move(message));
  }

  // Whether the run is blocked already for want of this profile's part.
  bool did_not_run(const std::string& profile) const {
    const campaign::Step* step = run_.campaign.step(gate_.step());
    if (step == nullptr) {
      return run_.timeline.identity(profile, bundle::moment::before) == nullptr;
    }
    return run_.complete_outcome(step->id, profile) == nullptr;
  }

  bool usable(const std::string& profile) {
    const steps::Measure& measure = measure_on(profile);
    if (!measure.value && measure.is_by_rounds() && measure.round_seconds == 0) {
      block(Status::inconclusive, reason::gate_inconclusive, Attribution::unattributed,
            fmt::format("the budget left no time for {}; a larger one would", gate_.metric));
    } else if (!measure.value && !did_not_run(profile)) {
      block(Status::inconclusive, reason::no_eligible_samples, Attribution::unattributed,
            fmt::format("{} has no eligible sample on {}", gate_.metric, the(profile)));
    } else if (!measure.doubt.empty()) {
      block(Status::inconclusive, reason::gate_inconclusive, source_of_doubt(measure),
            fmt::format("{} on {} is in doubt: {}", gate_.metric, the(profile), measure.doubt));
    }
    return measure.value && measure.doubt.empty();
  }

  Attribution attribution_of_miss() const {
    const campaign::Step* step = run_.campaign.step(gate_.step());
    const auto incumbent = measures_.by_profile.find(campaign::incumbent_name);
    if (step != nullptr && step->is_pre_weight()) {
      return Attribution::candidate;
    }
    if (incumbent == measures_.by_profile.end() ||
        (step != nullptr && !step->runs_on(campaign::incumbent_name))) {
      return Attribution::unattributed;
    }
    // The incumbent lacks only the metrics that compare the candidate with it.
    const auto measure = incumbent->second.find(gate_.metric);
    if (measure == incumbent->second.end()) {
      return Attribution::candidate;
    }
    if (!measure->second.value) {
      return Attribution::unattributed;
    }
    return within(gate_, *measure->second.value) ? Attribution::candidate
                                                 : Attribution::preexisting;
  }

  std::string doubt_about_value() const {
    const steps::Measure& measure = measure_on(campaign::candidate_name);
    if (measure.is_by_rounds() && measure.samples->size() < steps::fewest_rounds) {
      return too_few_rounds(measure);
    }
    if (stats::is_tail(measure.percent) &&
        measure.samples->size() < stats::samples_to_support(measure.percent)) {
      return fmt::format("it rests on {} samples, and that percentile needs {}",
                         measure.samples->size(), stats::samples_to_support(measure.percent));
    }
    return flattery(measures_, result_);
  }

  void judge_absolute() {
    result_.status = Status::passed;
    const std::string facts =
        fmt::format("{} is {}, and {}", subject(), figure(*result_.value), needs(gate_));
    if (!within(gate_, *result_.value)) {
      block(Status::failed, reason::gate_failed, attribution_of_miss(), facts);
    } else if (const std::string doubt = doubt_about_value(); !doubt.empty()) {
      block(Status::inconclusive, reason::gate_inconclusive, Attribution::unattributed,
            facts + "\nbut " + doubt);
    }
  }

  std::string doubt_about_ratio() const {
    if (gate_.step() == campaign::memory_metrics) {
      return unlike_memory(run_, gate_);
    }
    return result_.status == Status::passed ? flattery(measures_, result_) : "";
  }

  // The metric, after what it means where its kind says.
  std::string subject() const {
    if (gate_.metric == campaign::kv_tokens_metric) {
      return fmt::format("what the KV cache holds, {},", gate_.metric);
    }
    const campaign::Step* step = run_.campaign.step(gate_.step());
    for (const auto& kind :
         step == nullptr ? std::vector<campaign::MetricKind>() : step->metrics()) {
      if (kind.name == gate_.quantity() && !kind.meaning.empty()) {
        return fmt::format("{}, {},", kind.meaning, gate_.metric);
      }
    }
    return gate_.metric;
  }

  void judge_relative() {
    const std::optional<RatioEstimate> estimate = estimate_ratio(run_, measures_, gate_);
    if (!estimate) {
      block(
          Status::inconclusive, reason::gate_inconclusive, Attribution::unattributed,
          fmt::format("{} is 0 on {}, so there is no ratio", gate_.metric, the(gate_.relative_to)));
      return;
    }
    result_.ratio = estimate->ratio;
    result_.bounds = estimate->bounds;
    result_.status = status_of(estimate->standing);

    const std::string times = *result_.baseline > 0 ? times_as_much(*estimate) : "";
    const std::string facts =
        fmt::format("{} is {} against {} on {}{}, and {}", subject(), figure(*result_.value),
                    figure(*result_.baseline), the(gate_.relative_to), times, needs(gate_));
    if (const std::string doubt = doubt_about_ratio(); !doubt.empty()) {
      block(Status::inconclusive, reason::gate_inconclusive, Attribution::unattributed,
            facts + "\nbut " + doubt);
    } else if (result_.status == Status::failed) {
      // Two servers with one identity differ by chance alone, unless the bounds allow for that.
      const bool may_be_chance =
          !measure_on(campaign::candidate_name).is_by_rounds() &&
          digest_of(campaign::candidate_name) == digest_of(gate_.relative_to);
      block(Status::failed, reason::gate_failed,
            may_be_chance ? Attribution::unattributed : Attribution::candidate, facts);
    } else if (result_.status == Status::inconclusive) {
      block(Status::inconclusive, reason::gate_inconclusive, Attribution::unattributed,
            facts + '\n' + estimate->why_open);
      if (!estimate->remedy.empty()) {
        found_.reasons.back().advise('\n' + estimate->remedy);
      }
    }
  }

  const Evidence& run_;
  const Measures& measures_;
  Findings& found_;
  const campaign::Gate& gate_;
  GateResult result_;
};

// Why no result of the attempts that are left could pass the gate. Empty if one could.
std::string why_lost(const Evidence& run, const Measures& measures, const campaign::Gate& gate,
                     const steps::Outcome& so_far) {
  if (gate.quantity() == "regressions" && gate.at_most) {
    const std::size_t count =
        count_regressions(so_far, run.outcome(gate.step(), campaign::incumbent_name));
    return static_cast<double>(count) > *gate.at_most ? fmt::format("{} regressions", count) : "";
  }
  if (gate.quantity() != "pass_rate" || !gate.at_least) {
    return "";
  }
  const std::optional<double> baseline =
      gate.relative_to.empty() ? 1 : measures.of(gate.relative_to, gate.metric).value;
  const std::size_t failures = so_far.attempts() - so_far.passes();
  const auto planned = static_cast<double>(so_far.planned_attempts);
  return baseline &&
                 (planned - static_cast<double>(failures)) / planned < *gate.at_least * *baseline
             ? fmt::format("{} failed attempts", failures)
             : "";
}

// An unfinished step has no metrics, so no gate passes on it. But a gate may be lost already, and
// then breaking the run off must not wipe that from the record.
void judge_lost_gates(const Evidence& run, const Measures& measures, GateFindings& found) {
  for (GateResult& result : found.results) {
    const campaign::Step* step = run.campaign.step(result.gate.step());
    const steps::Outcome* so_far = run.outcome(result.gate.step(), campaign::candidate_name);
    if (run.facts.smoke || so_far == nullptr || so_far->complete() ||
        so_far->passes() == so_far->attempts() || !steps::shard_of(step->settings).is_whole()) {
      continue;
    }
    if (const std::string why = why_lost(run, measures, result.gate, *so_far); !why.empty()) {
      result.status = Status::failed;
      found.block(reason::gate_failed, step->id,
                  result.gate.quantity() == "regressions" ? Attribution::candidate
                                                          : Attribution::unattributed,
                  fmt::format("the step is unfinished, but after {} the gate on {} cannot pass",
                              why, result.gate.metric));
    }
  }
}

// A step that goes by rounds stops at its first failed gate, so the others are no reasons.
void drop_unsought_gates(const Evidence& run, GateFindings& found) {
  for (const GateResult& result : found.results) {
    const campaign::Step* step = run.campaign.step(result.gate.step());
    if (result.status == Status::failed && step != nullptr && step->goes_by_rounds) {
      std::erase_if(found.reasons, [&](const Finding& one) {
        return one.step == step->id && one.code != reason::gate_failed;
      });
    }
  }
}

}  // namespace

GateFindings judge_gates(const Evidence& run, const Measures& measures) {
  GateFindings found;
  for (const campaign::Gate& gate : run.campaign.gates) {
    found.results.push_back(GateJudge(run, measures, gate, found).judge());
  }
  judge_lost_gates(run, measures, found);
  drop_unsought_gates(run, found);
  return found;
}

}  // namespace qualify::decide
