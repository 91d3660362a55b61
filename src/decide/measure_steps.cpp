#include "judgement.hpp"
#include "qualify/decide/pairing.hpp"
#include "qualify/stats/distributions.hpp"
#include "qualify/steps/kinds.hpp"

namespace qualify::decide {
namespace {

constexpr double proof_confidence = 0.95;

// Every metric that the step can yield is there, and is null unless the step was complete: a figure
// from part of the cases could pass a gate that all of them would fail.
void measure_step(Judgement& judgement, const campaign::Step& step, const std::string& profile) {
  std::map<std::string, steps::Measure> measures = {{"pass_rate", {}}};
  if (step.kind->metrics) {
    for (const campaign::MetricKind& kind : step.kind->metrics(step.settings)) {
      if (!kind.paired || profile != campaign::incumbent_name) {
        measures[kind.name] = {};
      }
    }
  }
  const steps::Outcome* outcome = judgement.complete_outcome(step.id, profile);
  if (outcome != nullptr) {
    for (const auto& [name, measure] : outcome->measures) {
      measures[name] = measure;
    }
  }
  const bool has_attempts = outcome != nullptr && outcome->attempts() > 0;
  if (has_attempts) {
    measures["pass_rate"].value =
        static_cast<double>(outcome->passes()) / static_cast<double>(outcome->attempts());
  }
  if (profile != campaign::incumbent_name && step.runs_on(campaign::incumbent_name)) {
    const steps::Outcome* baseline = judgement.complete_outcome(step.id, campaign::incumbent_name);
    measures["regressions"] = {};
    if (has_attempts && baseline != nullptr && baseline->attempts() > 0) {
      measures["regressions"].value = pair_passes(*outcome, *baseline).baseline_only;
    }
    for (auto& [name, measure] : steps::compare_with_incumbent(step, outcome, baseline).measures) {
      measures[name] = std::move(measure);
    }
  }
  for (auto& [name, measure] : measures) {
    judgement.measures[profile][step.id + "." + name] = std::move(measure);
  }
}

StepResult result_of(const Judgement& judgement, const campaign::Step& step,
                     const std::string& profile) {
  StepResult result{step.id, step.kind->name, profile};
  if (const steps::Outcome* outcome = judgement.outcome(step.id, profile)) {
    result.complete = outcome->complete();
    result.attempts = outcome->attempts();
    result.passes = outcome->passes();
    if (result.complete && result.attempts > 0) {
      const steps::Outcome samples = by_sample(*outcome);
      result.pass_rate_at_least =
          stats::rate_at_least(samples.passes(), samples.attempts(), proof_confidence);
    }
  }
  const auto& receipts = judgement.timeline.receipts;
  if (const auto receipt = receipts.find({step.id, profile}); receipt != receipts.end()) {
    result.executor = receipt->second.executor;
  }
  return result;
}

}  // namespace

void measure_steps(Judgement& judgement) {
  for (const campaign::Step& step : judgement.campaign.steps) {
    for (const std::string& profile : step.profiles) {
      measure_step(judgement, step, profile);
      judgement.decision.steps.push_back(result_of(judgement, step, profile));
    }
  }
}

}  // namespace qualify::decide
