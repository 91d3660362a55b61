#include "failed_checks.hpp"

#include <nlohmann/json.hpp>

#include "qualify/base/errors.hpp"
#include "qualify/base/text.hpp"

namespace qualify::runner {
namespace {

bool is_the_candidates(const decide::Finding& reason) {
  return reason.attribution == decide::Attribution::candidate &&
         (reason.code == decide::reason::gate_failed ||
          reason.code == decide::reason::no_eligible_samples);
}

}  // namespace

FailedChecks::FailedChecks(const decide::StoredRun& run, const decide::Decision& refusal,
                           std::string candidate)
    : run_(run),
      refusal_(refusal),
      candidate_(std::move(candidate)),
      grades_(decide::sealed_grades(run)) {
  for (const decide::Finding& reason : refusal.reasons) {
    const campaign::Step* step = run.plan.campaign.step(reason.step);
    if (is_the_candidates(reason) && (step == nullptr || !step->is_pre_weight())) {
      steps_.insert(reason.step);
    }
  }
  for (const bundle::FailureObserved& failure : run.timeline.failures) {
    if (failure.profile == candidate_ && !decide::is_circumstantial(failure)) {
      breakdown_ = failure.cause;
    }
  }
  if (steps_.empty() && breakdown_.empty()) {
    throw InputError(refusal.promote()
                         ? "that run promotes, so there is no failure to look for"
                         : "that run was refused for nothing that the candidate's server was seen "
                           "to do wrong, so there is no failure to look for");
  }
}

bool FailedChecks::is_needed(const campaign::Step& step) const {
  if (step.is_pre_weight()) {
    return false;
  }
  // Memory is sampled over all the steps, and a crash may have needed any of them.
  const bool needs_the_load =
      (steps_.contains(campaign::memory_metrics) && run_.plan.campaign.gates_memory_in_use()) ||
      steps_.empty();
  return steps_.contains(step.id) || (needs_the_load && run_.receipt(step, candidate_) != nullptr);
}

// Empty where the step must be repeated whole, as when a gate counts its attempts.
std::vector<std::string> FailedChecks::failed_checks_in(const campaign::Step& step) const {
  const auto key = std::ranges::find(step.kind->keys, "checks", &campaign::Key::name);
  const steps::Outcome* outcome = find_in(grades_.outcomes, {step.id, candidate_});
  if (key == step.kind->keys.end() || outcome == nullptr || !steps_.contains(step.id) ||
      has(run_.plan.campaign.gates, step.id, &campaign::Gate::step)) {
    return {};
  }
  const std::vector<std::string>& names = key->shape.item.front().choices;
  std::set<std::string> failed;
  for (const steps::Verdict& verdict : outcome->verdicts) {
    const std::string whole = verdict.id.substr(0, verdict.id.find('#'));
    const std::string check = has(names, whole) ? whole : whole.substr(0, whole.find('/'));
    if (verdict.failure && !has(names, check)) {
      return {};
    }
    if (verdict.failure) {
      failed.insert(check);
    }
  }
  return {failed.begin(), failed.end()};
}

std::vector<std::string> FailedChecks::cut_down(Json& document) const {
  const campaign::Campaign& campaign = run_.plan.campaign;
  std::vector<std::string> names;
  std::set<std::string> kept;
  Json steps = Json::array();
  for (std::size_t index = 0; index < campaign.steps.size(); ++index) {
    if (const campaign::Step& step = campaign.steps[index]; is_needed(step)) {
      Json& table = steps.emplace_back(document["step"][index]);
      const std::vector<std::string> checks = failed_checks_in(step);
      if (!checks.empty()) {
        table["checks"] = checks;
      }
      kept.insert(step.id);
      names.push_back(checks.empty() ? step.id
                                     : fmt::format("{} ({})", step.id, joined(checks, ", ")));
    }
  }
  document["step"] =
      steps.empty() ? Json::array({{{"kind", "preflight"}, {"checks", "smoke"}}}) : steps;

  Json gates = Json::array();
  for (std::size_t index = 0; index < campaign.gates.size(); ++index) {
    const campaign::Gate& gate = campaign.gates[index];
    // Any other gate of a step with a fixed count says what that step allows.
    if (refusal_.gates.at(index).status == decide::Status::failed
            ? steps_.contains(gate.step())
            : kept.contains(gate.step()) &&
                  (!campaign.step(gate.step())->goes_by_rounds || gate.relative_to.empty())) {
      gates.push_back(document["gate"][index]);
    }
  }
  document["gate"] = gates;

  std::vector<std::string> accepted = campaign.accepted;
  std::erase_if(accepted, [&](const std::string& name) {
    const std::string step = name.substr(0, name.find('.'));
    return !kept.contains(step) && step != campaign::quirks_name;
  });
  document.erase("accept");
  if (!accepted.empty()) {
    document["accept"] = accepted;
  }
  return names.empty() ? std::vector<std::string>{"the start"} : names;
}

const decide::Finding* FailedChecks::repeated_in(const decide::Decision& variant) const {
  const auto found = std::ranges::find_if(variant.reasons, [&](const decide::Finding& reason) {
    return (is_the_candidates(reason) && steps_.contains(reason.step)) ||
           (!breakdown_.empty() && reason.failure == breakdown_);
  });
  return found == variant.reasons.end() ? nullptr : &*found;
}

stats::Trial FailedChecks::result_of(const decide::Decision& variant) const {
  if (repeated_in(variant) != nullptr) {
    return stats::Trial::fails;
  }
  if (!variant.identities.contains(campaign::candidate_name)) {
    return stats::Trial::does_not_start;
  }
  const bool is_open = variant.blocked_by(decide::reason::gate_inconclusive) ||
                       has(variant.steps, false, &decide::StepResult::complete);
  return is_open ? stats::Trial::unclear : stats::Trial::passes;
}

}  // namespace qualify::runner
