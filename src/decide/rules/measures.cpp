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

namespace scope = bundle::memory_scope;

const bundle::MemorySeries* series_of(const std::vector<bundle::MemorySeries>& all,
                                      std::string_view wanted) {
  const auto found = std::ranges::find(all, wanted, &bundle::MemorySeries::scope);
  return found == all.end() || found->mib.empty() ? nullptr : &*found;
}

// Like is compared with like: the most telling measure that every profile has.
std::string_view common_scope(const Evidence& run) {
  const auto everyone_has = [&](std::string_view wanted) {
    return std::ranges::all_of(run.timeline.memory, [&](const auto& entry) {
      return series_of(entry.second, wanted) != nullptr;
    });
  };
  const bool each_alone = std::ranges::all_of(
      sittings(run.campaign), [](const auto& sitting) { return sitting.size() <= 1; });
  if (everyone_has(scope::gpu)) {
    return scope::gpu;
  }
  return each_alone && everyone_has(scope::whole_gpu) ? scope::whole_gpu : scope::host;
}

std::string describe_scope(std::string_view measured) {
  if (measured == scope::host) {
    return "the resident main memory of the server's processes";
  }
  return measured == scope::gpu ? "the GPU memory of the server's processes"
                                : "the memory in use on the whole of every GPU";
}

void measure_memory(const Evidence& run, Measures& measures) {
  const std::string_view measured = common_scope(run);
  bool any = false;
  for (const campaign::Profile& profile : run.campaign.profiles) {
    steps::Measure& peak = measures.by_profile[profile.name]["memory.peak_mib"];
    steps::Measure& after = measures.by_profile[profile.name]["memory.after_mib"];
    if (profile.name == campaign::candidate_name &&
        run.timeline.other_looks.contains(profile.name)) {
      peak.doubt = after.doubt =
          "its probes were interrupted, so its memory did not build up over all of them";
    }
    const auto* found = find_in(run.timeline.memory, profile.name);
    if (found == nullptr) {
      continue;
    }
    if (const bundle::MemorySeries* series = series_of(*found, measured)) {
      peak.value = std::ranges::max(series->mib);
      after.value = series->mib.back();
      any = true;
    }
  }
  if (any) {
    measures.note("memory_measure", "",
                  "memory is " + describe_scope(measured) +
                      ": peak_mib is the highest reading during the probes, after_mib the last");
  }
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
