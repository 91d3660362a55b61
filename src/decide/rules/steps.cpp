// The candidate's attempts. Each must pass, unless a gate says how many may fail.
#include "qualify/base/basics.hpp"
#include "qualify/decide/pairing.hpp"
#include "rules.hpp"

namespace qualify::decide {
namespace {

using campaign::candidate_name;
using campaign::incumbent_name;

enum class Allowance { none, regressions, pass_rate };

Allowance allowance_of(const campaign::Campaign& campaign, const campaign::Step& step) {
  const auto has_gate = [&](std::string_view quantity, auto limit) {
    return std::ranges::any_of(campaign.gates, [&](const campaign::Gate& gate) {
      return gate.step() == step.id && gate.quantity() == quantity && (gate.*limit).has_value();
    });
  };
  if (step.is_pre_weight()) {
    return Allowance::none;
  }
  if (has_gate("pass_rate", &campaign::Gate::at_least) ||
      has_gate("pass_k", &campaign::Gate::at_least)) {
    return Allowance::pass_rate;
  }
  return has_gate("regressions", &campaign::Gate::at_most) ? Allowance::regressions
                                                           : Allowance::none;
}

// A count of regressions is blind to a case that the incumbent also fails. That is fair only if it
// fails it alike: not if it gave no reply, or a wrong answer where the candidate gives an error.
bool is_allowed(const PairedFailure& failure, Allowance allowance) {
  if (failure.verdict->failure->layer == steps::Layer::harness ||
      failure.attribution() == Attribution::environment) {
    return false;
  }
  const steps::Failure& ours = *failure.verdict->failure;
  const bool answered = ours.layer == steps::Layer::answer && ours.cause != "empty_reply";
  return allowance == Allowance::pass_rate ||
         (allowance == Allowance::regressions &&
          (failure.baseline_passed() || failure.failed_alike() ||
           (answered && failure.is_regression())));
}

std::string count_failures(const std::vector<PairedFailure>& failures,
                           const steps::Outcome& outcome, Attribution attribution) {
  std::string text = fmt::format("{} of {} attempts failed", failures.size(), outcome.attempts());
  if (attribution == Attribution::preexisting && failures.front().baseline != nullptr) {
    text += ", as they do on the incumbent";
  } else if (std::ranges::all_of(failures, &PairedFailure::baseline_passed)) {
    text += " that the incumbent passes";
  } else if (std::ranges::all_of(failures, &PairedFailure::is_regression)) {
    text += " that the incumbent passes, or fails for another cause";
  }
  return text + list_failures(failures);
}

const char* reason_for_a_failure_in(steps::Layer layer) {
  if (layer == steps::Layer::environment) {
    return reason::run_incomplete;
  }
  return layer == steps::Layer::control ? reason::control_failed : reason::gate_failed;
}

void judge_attempts(const Evidence& run, Findings& found, const campaign::Step& step,
                    const steps::Outcome& outcome) {
  const Allowance allowance = allowance_of(run.campaign, step);
  std::map<std::pair<std::string, Attribution>, std::vector<PairedFailure>> blocking;
  std::map<Attribution, std::vector<PairedFailure>> allowed;
  for (const PairedFailure& failure :
       pair_failures(outcome, run.outcome(step.id, incumbent_name))) {
    (is_allowed(failure, allowance)
         ? allowed[failure.attribution()]
         : blocking[{reason_for_a_failure_in(failure.verdict->failure->layer),
                     failure.attribution()}])
        .push_back(failure);
  }
  const std::string way_to_text =
      step.has_users_text()
          ? fmt::format("\n`qualify show BUNDLE {} --failed` has the text", step.id)
          : "";
  for (const auto& [key, failures] : blocking) {
    found.block(key.first, step.id, key.second,
                count_failures(failures, outcome, key.second) + way_to_text);
  }
  for (const auto& [attribution, failures] : allowed) {
    found.note("attempts_failed", step.id, count_failures(failures, outcome, attribution),
               attribution);
  }
  if (blocking.empty() && outcome.complete() && outcome.attempts() > 0 && outcome.passes() == 0 &&
      outcome.no_samples.empty() && step.must_pass_some() &&
      !has(outcome.verdicts, true, &steps::Verdict::is_difference)) {
    found.block(reason::no_eligible_samples, step.id, Attribution::unattributed,
                "no attempt passed, so the step has shown nothing; check its cases and its grader");
  }
}

std::string why_no_samples(const steps::Outcome& outcome) {
  return outcome.no_samples + (outcome.example.empty() ? "" : ": " + outcome.example);
}

void judge_missing_figures(const Evidence& run, Findings& found, const campaign::Step& step,
                           const steps::Outcome& outcome) {
  // A rate limit that did not lift is a reason of its own, and says nothing of the candidate.
  if (outcome.no_samples.empty() || outcome.ended_by_rate_limit()) {
    return;
  }
  const steps::Outcome* baseline = run.outcome(step.id, incumbent_name);
  Attribution attribution = Attribution::unattributed;
  if (baseline != nullptr) {
    attribution = baseline->no_samples.empty() ? Attribution::candidate : Attribution::preexisting;
  }
  found.block(reason::no_eligible_samples, step.id, attribution, why_no_samples(outcome));
}

void judge_comparison(const Evidence& run, Findings& found, const campaign::Step& step,
                      const steps::Outcome& outcome) {
  const steps::PairedGrades& comparison = outcome.paired;
  if (!comparison.impossible.empty() && outcome.no_samples.empty()) {
    found.block(reason::no_eligible_samples, step.id, Attribution::unattributed,
                comparison.impossible);
  }
  for (const auto& [quantity, message] : comparison.misses) {
    const std::string metric = fmt::format("{}.{}", step.id, quantity);
    const bool is_difference =
        std::ranges::any_of(outcome.verdicts, [&](const steps::Verdict& one) {
          return one.is_difference() && one.failure->cause == metric.substr(step.id.size() + 1);
        });
    if (!is_difference && !has(run.campaign.gates, metric, &campaign::Gate::metric)) {
      found.block(reason::gate_failed, step.id, Attribution::candidate,
                  fmt::format("{} {}", metric, message));
    }
  }
}

void judge_rate_limit(Findings& found, const campaign::Step& step, const std::string& profile,
                      const steps::Outcome& outcome) {
  const std::string where = fmt::format("on {}, ", the(profile));
  if (outcome.sent_again > 0) {
    const std::string fact =
        fmt::format("{}HTTP 429 was waited out, and the request sent again, {}", where,
                    plural(outcome.sent_again, "time"));
    found.note("rate_limited", step.id, fact, Attribution::environment);
    found.log_friction("rate_limited", step.id, Attribution::environment, fact);
  }
  // The candidate's is among its failed attempts.
  if (outcome.ended_by_rate_limit() && profile != candidate_name) {
    found.block(reason::run_incomplete, step.id, Attribution::environment,
                where + outcome.cut_short);
  }
}

}  // namespace

Findings judge_steps(const Evidence& run) {
  Findings found;
  for (const campaign::Step& step : run.campaign.steps) {
    for (const std::string& profile : step.profiles) {
      const steps::Outcome* outcome = run.outcome(step.id, profile);
      if (outcome == nullptr) {
        continue;
      }
      const std::string where = step.is_pre_weight() ? "" : fmt::format("on {}, ", the(profile));
      for (const std::string& note : outcome->notes) {
        found.note("step_note", step.id, where + note);
      }
      judge_rate_limit(found, step, profile, *outcome);
      if (profile == candidate_name) {
        judge_attempts(run, found, step, *outcome);
        judge_missing_figures(run, found, step, *outcome);
        judge_comparison(run, found, step, *outcome);
      } else if (!outcome->no_samples.empty()) {
        found.note(reason::no_eligible_samples, step.id, where + why_no_samples(*outcome),
                   Attribution::preexisting);
      }
    }
  }
  return found;
}

}  // namespace qualify::decide
