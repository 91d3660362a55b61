#include <fmt/core.h>

#include <algorithm>

#include "rules.hpp"

namespace qualify::decide {
namespace {

void log_step_friction(Findings& found, const StepAndProfile& key, const steps::Outcome& outcome) {
  const auto& [step, profile] = key;
  std::map<std::string, std::pair<std::size_t, std::string>> by_cause;  // how many, and one message
  for (const steps::Verdict& verdict : outcome.verdicts) {
    if (verdict.failure && verdict.failure->layer == steps::Layer::harness) {
      ++by_cause.try_emplace(verdict.failure->cause, 0, verdict.failure->message)
            .first->second.first;
    }
  }
  for (const auto& [cause, seen] : by_cause) {
    found.log_friction(cause, step, Attribution::harness,
                       fmt::format("{} of {} attempts on {} could not be made or judged: {}",
                                   seen.first, outcome.attempts(), the(profile), seen.second));
  }
  std::set<std::string> doubts;
  for (const auto& [name, measure] : outcome.measures) {
    if (!measure.doubt.empty() && doubts.insert(measure.doubt).second) {
      found.log_friction("figures_in_doubt", step, source_of_doubt(measure),
                         fmt::format("on {}, {}", the(profile), measure.doubt));
    }
  }
}

}  // namespace

Findings find_friction(const Evidence& run, const Findings& so_far) {
  Findings found;
  // Any other change that fails ends the trial, and is in the log as that failure.
  for (const bundle::ChangeEnded& change : run.timeline.failed_changes) {
    if (change.profile == campaign::incumbent_name && run.campaign.restored &&
        (change.change == "start" || change.change == "open")) {
      found.log_friction(change.change + "_failed", "", Attribution::environment,
                         fmt::format("a try at the incumbent's {} failed", change.change));
    }
  }
  for (const auto& [key, outcome] : run.outcomes) {
    log_step_friction(found, key, outcome);
  }
  for (const Finding& finding : so_far.reasons) {
    if (finding.code == reason::restoration_incomplete || finding.code == reason::identity_drift ||
        finding.code == reason::identity_unbound) {
      const auto is_logged = [&](const Finding& entry) {
        return finding.message.starts_with(entry.message);
      };
      if (finding.attribution != Attribution::unattributed &&
          std::ranges::none_of(so_far.friction, is_logged)) {
        found.friction.push_back(finding);
      }
    }
  }
  return found;
}

}  // namespace qualify::decide
