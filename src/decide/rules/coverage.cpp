// What the plan called for and the run did not do blocks. What the plan left out is `untested`.
#include "qualify/base/basics.hpp"
#include "rules.hpp"

namespace qualify::decide {
namespace {

void block_unless_complete(const Evidence& run, Findings& found, const campaign::Step& step,
                           Attribution cause) {
  std::vector<std::string> gaps;
  for (const std::string& profile : step.profiles) {
    const steps::Outcome* outcome = run.outcome(step.id, profile);
    const std::string where = step.is_pre_weight() ? "" : " on " + the(profile);
    if (run.facts.is_recording && profile != campaign::incumbent_name) {
      continue;
    }
    if (outcome == nullptr) {
      gaps.push_back("did not run" + where);
    } else if (!outcome->complete() && !(run.facts.smoke && outcome->finished)) {
      gaps.push_back(fmt::format("stopped after {} attempts{}{}", outcome->attempts(), where,
                                 outcome->cut_short.empty() ? "" : ": " + outcome->cut_short));
    }
  }
  if (!gaps.empty()) {
    found.block(reason::not_run, step.id, cause, joined(gaps, "; "));
  }
}

// Why steps were left out on purpose, if a reason that blocks says so already. Else empty.
std::string why_left_out(const Evidence& run, const Findings& so_far) {
  for (const bundle::TrialEnded& ending : run.timeline.endings) {
    if (std::ranges::any_of(so_far.reasons, [&](const Finding& one) {
          return one.code == reason::gate_failed && one.step == ending.step;
        })) {
      return ending.step + " had refused the candidate";
    }
  }
  return has(run.timeline.failures, bundle::cause::budget, &bundle::FailureObserved::cause)
             ? "the budget had run out"
             : "";
}

std::string errand_of(const Evidence& run) {
  const campaign::Errand& errand = *run.facts.errand;
  if (run.facts.is_bisection()) {
    return fmt::format("this is a bisection of the run with the seal {:.16}, and promotes nothing",
                       errand.seal_sha256);
  }
  return fmt::format("this is the record of a switch on the run with the seal {:.16}. {}",
                     errand.seal_sha256, outcome_of_switch(run.facts, run.timeline));
}

}  // namespace

Findings judge_coverage(const Evidence& run, const Findings& so_far) {
  const auto stopper = std::ranges::find_if(so_far.reasons, [](const Finding& finding) {
    return finding.code != reason::restoration_incomplete;
  });
  const Attribution cause =
      stopper == so_far.reasons.end() ? Attribution::unattributed : stopper->attribution;

  Findings found;
  Findings gaps;
  std::set<std::string> tried;
  for (const campaign::Step& step : run.campaign.steps) {
    block_unless_complete(run, gaps, step, cause);
    if (const steps::Outcome* outcome = run.complete_outcome(step.id, campaign::candidate_name)) {
      found.untested.insert(outcome->unsupported.begin(), outcome->unsupported.end());
      tried.insert(outcome->passes() > 0 && !run.facts.smoke ? step.kind->name : "");
      // Such a step asks the checks of other kinds as "KIND/CHECK".
      for (const steps::Verdict& verdict : outcome->verdicts) {
        if (step.kind->oracle != campaign::Oracle::none && !verdict.failure && !run.facts.smoke) {
          tried.insert(verdict.id.substr(0, verdict.id.find('/')));
        }
      }
    }
  }
  if (const std::string why = why_left_out(run, so_far); why.empty()) {
    found.add(gaps);
  } else if (!gaps.reasons.empty()) {
    found.note(reason::not_run, "",
               fmt::format("these did not run to their end, since {}: {}", why,
                           joined(mapped(gaps.reasons, &Finding::step), ", ")));
  }
  for (const campaign::StepKind* kind : steps::step_kinds()) {
    if (kind->is_capability && !run.facts.errand && !tried.contains(kind->name)) {
      found.untested.insert(kind->name);
    }
  }
  if (run.facts.is_recording) {
    found.block(reason::not_run, "", Attribution::harness, only_a_recording);
  }
  if (run.facts.errand) {
    found.block(reason::not_run, "", Attribution::harness, errand_of(run));
  }
  if (run.facts.smoke) {
    found.block(reason::not_run, "", Attribution::harness,
                "this is a smoke run, which tries a few cases of each step and never promotes");
  }
  return found;
}

Findings judge_foundation(const Evidence& run, const Decision& so_far) {
  Findings found;
  if (!so_far.promote()) {
    return found;
  }
  const bool probed = std::ranges::any_of(run.campaign.steps, [&](const campaign::Step& step) {
    const steps::Outcome* outcome = run.complete_outcome(step.id, campaign::candidate_name);
    return !step.is_pre_weight() && outcome != nullptr && outcome->passes() > 0;
  });
  const auto open_gate = std::ranges::find_if(so_far.gates, [&](const GateResult& one) {
    return one.status != Status::passed && !is_across_machines(run, one.gate);
  });
  if (run.campaign.topology && !run.timeline.owners.contains(campaign::evaluation_role)) {
    found.block(reason::run_incomplete, "", Attribution::environment,
                "the owner of the evaluation role was not verified");
  } else if (!run.campaign.profiles.empty() && !probed) {
    found.block(reason::no_eligible_samples, "", Attribution::unattributed,
                "the candidate passed no probe at all, so nothing shows that it works");
  } else if (so_far.restoration && so_far.restoration->operational != Status::passed) {
    found.block(reason::run_incomplete, "", Attribution::harness,
                "the incumbent was not checked after the trial");
  } else if (open_gate != so_far.gates.end()) {
    found.block(reason::not_run, open_gate->gate.step(), Attribution::harness,
                open_gate->gate.metric + " was not judged");
  }
  return found;
}

}  // namespace qualify::decide
