// What the plan called for and the run did not do blocks. What the plan left out is `untested`.
#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "judgement.hpp"

namespace qualify::decide {
namespace {

// The kinds of step that an operator might take a `promote` to cover.
constexpr std::array capabilities = {"admission", "agentic",   "capacity",  "cases",     "context",
                                     "fidelity",  "isolation", "preflight", "reasoning", "recall",
                                     "soak",      "tools",     "top_p",     "vision"};

void block_unless_complete(Judgement& judgement, const campaign::Step& step, Attribution cause) {
  std::vector<std::string> gaps;
  for (const std::string& profile : step.profiles) {
    const steps::Outcome* outcome = judgement.outcome(step.id, profile);
    const std::string where = step.is_pre_weight() ? "" : " on " + the(profile);
    if (outcome == nullptr) {
      gaps.push_back("did not run" + where);
    } else if (!outcome->complete() && !(judgement.smoke && outcome->finished)) {
      gaps.push_back(fmt::format("stopped after {} attempts{}{}", outcome->attempts(), where,
                                 outcome->cut_short.empty() ? "" : ": " + outcome->cut_short));
    }
  }
  if (!gaps.empty()) {
    judgement.block(reason::not_run, step.id, cause, fmt::format("{}", fmt::join(gaps, "; ")));
  }
}

// The last guards against a `promote` that rests on nothing.
void block_if_unfounded(Judgement& judgement, bool candidate_probed) {
  const Decision& decision = judgement.decision;
  if (decision.promote() && !judgement.campaign.profiles.empty() && !candidate_probed) {
    judgement.block(reason::no_eligible_samples, "", Attribution::unattributed,
                    "the candidate passed no probe at all, so nothing shows that it works");
  }
  if (decision.promote() && decision.restoration &&
      decision.restoration->operational != Status::passed) {
    judgement.block(reason::run_incomplete, "", Attribution::harness,
                    "the incumbent was not checked after the trial");
  }
  for (const GateResult& result : decision.gates) {
    if (decision.promote() && result.status != Status::passed) {
      judgement.block(reason::not_run, result.gate.step(), Attribution::harness,
                      result.gate.metric + " was not judged");
    }
  }
}

}  // namespace

void judge_coverage(Judgement& judgement) {
  const std::vector<Finding>& reasons = judgement.decision.reasons;
  const auto stopper = std::ranges::find_if(reasons, [](const Finding& finding) {
    return finding.code != reason::restoration_incomplete;
  });
  const Attribution cause =
      stopper == reasons.end() ? Attribution::unattributed : stopper->attribution;

  std::set<std::string> untested(capabilities.begin(), capabilities.end());
  bool candidate_probed = false;
  for (const campaign::Step& step : judgement.campaign.steps) {
    block_unless_complete(judgement, step, cause);
    const steps::Outcome* outcome = judgement.complete_outcome(step.id, campaign::candidate_name);
    if (outcome == nullptr) {
      continue;
    }
    judgement.decision.untested.insert(outcome->unsupported.begin(), outcome->unsupported.end());
    if (outcome->attempts() > 0) {
      untested.erase(step.kind->name);
      candidate_probed = candidate_probed || (!step.is_pre_weight() && outcome->passes() > 0);
    }
  }
  if (judgement.smoke) {
    judgement.block(reason::not_run, "", Attribution::harness,
                    "this is a smoke run, which tries a few cases of each step and never promotes");
    untested = {capabilities.begin(), capabilities.end()};
  }
  judgement.decision.untested.merge(untested);
  block_if_unfounded(judgement, candidate_probed);
}

}  // namespace qualify::decide
