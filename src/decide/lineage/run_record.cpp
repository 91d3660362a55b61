#include <algorithm>

#include "qualify/base/json_fields.hpp"
#include "qualify/decide/decide.hpp"
#include "qualify/decide/decision.hpp"
#include "qualify/decide/history.hpp"

namespace qualify::decide {

QUALIFY_JSON_FIELDS(CheckRecord, variant, name, relative_to, at_least, at_most, status, found)
QUALIFY_JSON_FIELDS(RunRecord, campaign, folder, run, incumbent, checks, metrics, stamp)

namespace {

campaign::EarlierRun as_earlier_run(const StoredRun& run, const Decision& decision) {
  std::vector<campaign::CandidateResult> judged(decision.variants.size());
  std::ranges::transform(decision.variants, judged.begin(), &Decision::judged);
  return {.nonce = run.plan.run.nonce,
          .created = run.plan.run.created,
          .seal = run.bundle.seal_sha256().value_or(""),
          .verdict = std::string(decision.verdict()),
          .smoke = run.plan.run.smoke,
          .terms = run.plan.run.terms,
          .reruns = run.plan.campaign.reruns,
          .judged = judged.empty() ? std::vector{decision.judged} : judged};
}

Status status_of_step(const Decision& decision, const StepResult& result) {
  Status status = result.complete ? Status::passed : Status::not_run;
  for (const Finding& finding : decision.reasons) {
    if (finding.step == result.step && counts_against_candidate(finding, decision)) {
      return Status::failed;
    }
    if (finding.step == result.step && result.complete) {
      status = Status::inconclusive;
    }
  }
  return status;
}

void add_candidate(const Decision& decision, RunRecord& record) {
  const std::string& variant = decision.variant;
  std::map<std::string, double>& values = record.metrics[variant];
  if (const auto ours = decision.metrics.find(campaign::candidate_name);
      ours != decision.metrics.end()) {
    for (const auto& [name, value] : ours->second) {
      if (value) {
        values[name] = *value;
      }
    }
  }
  for (const StepResult& result : decision.steps) {
    if (result.profile == campaign::candidate_name) {
      const auto rate = values.find(result.step + ".pass_rate");
      record.checks.push_back(
          {.variant = variant,
           .name = result.step,
           .status = std::string(name_of(status_of_step(decision, result))),
           .found = rate == values.end() ? std::nullopt : std::optional(rate->second)});
    }
  }
  for (const GateResult& result : decision.gates) {
    const campaign::Gate& gate = result.gate;
    record.checks.push_back({variant, gate.metric, gate.relative_to, gate.at_least, gate.at_most,
                             std::string(name_of(result.status)),
                             gate.relative_to.empty() ? result.value : result.ratio});
  }
}

}  // namespace

RunRecord record_of(const StoredRun& run, const Decision& decision) {
  RunRecord record{.campaign = decision.campaign, .run = as_earlier_run(run, decision)};
  for (const char* moment : {bundle::moment::before, bundle::moment::after}) {
    if (const bundle::Identity* seen = run.timeline.identity(campaign::incumbent_name, moment)) {
      record.incumbent.push_back(seen->digest);
    }
  }
  if (decision.variants.empty()) {
    add_candidate(decision, record);
  }
  for (const Decision& variant : decision.variants) {
    add_candidate(variant, record);
  }
  return record;
}

}  // namespace qualify::decide
