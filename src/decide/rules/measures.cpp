#include "qualify/base/basics.hpp"
#include "qualify/decide/pairing.hpp"
#include "qualify/stats/distributions.hpp"
#include "rules.hpp"

namespace qualify::decide {
namespace {

constexpr double proof_confidence = 0.95;

// Every metric that the step can yield is there, and is null unless the step was complete: a figure
// from part of the cases could pass a gate that all of them would fail.
std::map<std::string, steps::Measure> measure_step(const Evidence& run, const campaign::Step& step,
                                                   const std::string& profile) {
  std::map<std::string, steps::Measure> measures = {{"pass_rate", {}}};
  for (const campaign::MetricKind& kind : step.metrics()) {
    if (!kind.paired || profile != campaign::incumbent_name) {
      measures[kind.name] = {};
    }
  }
  const steps::Outcome* outcome = run.complete_outcome(step.id, profile);
  if (outcome != nullptr) {
    for (const auto* found : {&outcome->measures, &outcome->paired.measures}) {
      for (const auto& [name, measure] : *found) {
        measures[name] = measure;
      }
    }
  }
  const bool has_attempts = outcome != nullptr && outcome->attempts() > 0;
  if (has_attempts) {
    measures["pass_rate"].value =
        static_cast<double>(outcome->passes()) / static_cast<double>(outcome->attempts());
  }
  if (profile != campaign::incumbent_name && step.runs_on(campaign::incumbent_name)) {
    const steps::Outcome* baseline = run.complete_outcome(step.id, campaign::incumbent_name);
    measures["regressions"] = {};
    if (has_attempts && baseline != nullptr && baseline->attempts() > 0) {
      measures["regressions"].value = count_regressions(*outcome, baseline);
    }
  }
  // Requests that ran side by side lost their progress, which lowers a rate over time.
  for (auto& [name, measure] : measures) {
    if (run.timeline.split_flatters_candidate(step.id, profile) &&
        (contains(name, "throughput") || contains(name, "goodput"))) {
      measure.doubt = "the step was interrupted with several requests in progress";
    }
  }
  return measures;
}

StepResult result_of(const Evidence& run, const campaign::Step& step, const std::string& profile) {
  StepResult result{step.id, step.settings["kind"].text(), profile};
  if (const steps::Outcome* outcome = run.outcome(step.id, profile)) {
    result.complete = outcome->complete();
    result.attempts = outcome->attempts();
    result.passes = outcome->passes();
    if (result.complete && result.attempts > 0) {
      const steps::Outcome samples = by_sample(*outcome);
      result.pass_rate_at_least =
          stats::rate_at_least(samples.passes(), samples.attempts(), proof_confidence);
    }
  }
  if (const auto* receipt = find_in(run.timeline.receipts, {step.id, profile})) {
    result.executor = receipt->executor;
  }
  return result;
}

}  // namespace

Measures measure(const Evidence& run) {
  Measures measures;
  for (const campaign::Step& step : run.campaign.steps) {
    for (const std::string& profile : step.profiles) {
      for (auto& [name, one] : measure_step(run, step, profile)) {
        measures.by_profile[profile][step.id + "." + name] = std::move(one);
      }
    }
  }
  measure_memory(run, measures);
  return measures;
}

std::vector<StepResult> step_results(const Evidence& run) {
  std::vector<StepResult> results;
  for (const campaign::Step& step : run.campaign.steps) {
    for (const std::string& profile : step.profiles) {
      results.push_back(result_of(run, step, profile));
    }
  }
  return results;
}

}  // namespace qualify::decide
