// What the sealed decision counts for. Format 1 sealed no grades, so there a step that this build
// cannot replay stands on it.
#include <fmt/core.h>

#include <algorithm>

#include "qualify/base/basics.hpp"
#include "qualify/base/json_fields.hpp"
#include "qualify/bundle/layout.hpp"
#include "stored.hpp"

namespace qualify::decide {
namespace {

const Decision* on_variant(const Decision& sealed, const std::string& variant) {
  const auto found = std::ranges::find(sealed.variants, variant, &Decision::variant);
  if (variant.empty()) {
    return &sealed;
  }
  return found == sealed.variants.end() ? nullptr : &*found;
}

template <typename List>
void replace_part(List& today, const List& sealed, const auto& is_in_the_part) {
  std::erase_if(today, is_in_the_part);
  std::ranges::copy_if(sealed, std::inserter(today, today.end()), is_in_the_part);
}

// The codes of the findings that name no step, and rest on the grades of this one.
std::set<std::string> codes_resting_on(const campaign::Step& step) {
  if (step.id.starts_with('_')) {
    return {reason::restoration_incomplete, "restoration_check_failed"};
  }
  if (step.kind->may_establish || step.is_routed()) {
    return {reason::claim_unsupported, "established", "gain_untested"};
  }
  return {"gain_untested"};
}

void take_step(const Decision& sealed, const campaign::Step& step, Decision& decision) {
  const std::set<std::string> codes = codes_resting_on(step);
  for (const auto list : {&Findings::reasons, &Findings::notes, &Findings::friction}) {
    replace_part(decision.*list, sealed.*list, [&](const Finding& one) {
      return one.step.empty() ? codes.contains(one.code) : one.step == step.id;
    });
  }
  for (const auto& [profile, metrics] : sealed.metrics) {
    replace_part(decision.metrics[profile], metrics,
                 [&](const auto& one) { return one.first.starts_with(step.id + "."); });
  }
  const auto take_rows = [&](auto& today, const auto& then, auto step_of) {
    for (std::size_t index = 0; index < std::min(today.size(), then.size()); ++index) {
      today[index] = std::invoke(step_of, today[index]) == step.id ? then[index] : today[index];
    }
  };
  take_rows(decision.steps, sealed.steps, &StepResult::step);
  take_rows(decision.gates, sealed.gates, [](const GateResult& one) { return one.gate.step(); });
  decision.untested = sealed.untested;
  if (step.id.starts_with('_')) {
    decision.restoration = sealed.restoration;
  }
}

// What is new today goes last.
void order_as(const std::vector<Finding>& sealed, std::vector<Finding>& today) {
  std::ranges::stable_sort(today, {}, [&](const Finding& one) {
    return std::ranges::find_if(sealed, [&](const Finding& then) {
      return then.code == one.code && then.step == one.step;
    });
  });
}

// It takes the place of the reasons that took the step for one not run.
void block_for_want_of_grades(const StoredRun& run, const campaign::Step& step,
                              Decision& decision) {
  const bool all_ran = std::ranges::all_of(step.profiles, [&](const std::string& profile) {
    return run.receipt(step, profile) != nullptr;
  });
  std::erase_if(decision.reasons, [&](const Finding& one) {
    return all_ran && (step.id == campaign::restored_step
                           ? one.code == reason::restoration_incomplete &&
                                 one.attribution == Attribution::harness
                           : one.code == reason::not_run && one.step == step.id);
  });
  if (run.withholds(step)) {
    decision.block(
        reason::evidence_withheld, step.id, Attribution::harness,
        fmt::format("it has no sealed grades, and this copy lacks what they rest on; see {}",
                    bundle::layout::ledger));
  } else {
    decision.block(
        reason::not_run, step.id, Attribution::harness,
        fmt::format("it has no sealed grades, and this build cannot grade it; use version {}",
                    run.bundle.version()));
  }
}

}  // namespace

void stand_on_sealed_decision(const StoredRun& run, const std::set<std::string>& ungraded,
                              Decision& decision) {
  // Other gates cannot be judged from the results of the old ones.
  const Decision* sealed = run.sealed_decision && !run.plan.is_what_if
                               ? on_variant(*run.sealed_decision, decision.variant)
                               : nullptr;
  for (const campaign::Step* step : run.plan.campaign.all_steps()) {
    if (ungraded.contains(step->id) && sealed != nullptr) {
      take_step(*sealed, *step, decision);
    } else if (ungraded.contains(step->id)) {
      block_for_want_of_grades(run, *step, decision);
    }
  }
  if (sealed != nullptr && !ungraded.empty()) {
    order_as(sealed->reasons, decision.reasons);
  }
}

void uphold_sealed_decision(const StoredRun& run, bool pooled, bool has_excuses,
                            Decision& decision) {
  std::vector<Decision> all;
  if (run.sealed_decision) {
    all.push_back(*run.sealed_decision);
  }
  if (const auto file = run.bundle.sealed_file(bundle::layout::verdict)) {
    run.bundle.use_json(*file, [&](const Json& fields) { all.push_back(fields); });
  }
  if (all.empty() && run.bundle.seal_sha256() && decision.promote()) {
    decision.block(reason::evidence_withheld, "", Attribution::harness,
                   "promote needs the sealed decision too, which this copy lacks");
  }
  const std::string_view today = decision.verdict();
  for (const Decision& whole : all) {
    const Decision* part = on_variant(whole, decision.variant);
    Decision sealed = part == nullptr ? whole : *part;
    // It was sealed before anyone could review the run, and a shard's is about its own share.
    std::erase_if(sealed.reasons, [&](const Finding& one) {
      return pooled ? one.code != reason::gate_failed
                    : (one.code == reason::review_missing &&
                       run.plan.campaign.sign_offs.reviewers > 0) ||
                          (one.code == reason::earlier_failure && has_excuses);
    });
    if (sealed.judged.outcome == campaign::judged_as::failed) {
      decision.judged = sealed.judged;
    }
    if (decision.promote()) {
      decision.reasons = sealed.reasons;
    }
    if (sealed.verdict() != today && !(pooled && sealed.promote()) &&
        !has(decision.notes, reason::stored_decision_differs, &Finding::code)) {
      decision.note(
          reason::stored_decision_differs, "",
          fmt::format(
              "the sealed decision is {}, and the evidence gives {} today; promote needs both",
              sealed.verdict(), today));
    }
  }
  const Decision* whole =
      run.sealed_decision ? on_variant(*run.sealed_decision, decision.variant) : nullptr;
  if (!pooled && decision.promote() && whole != nullptr &&
      json_line(whole->metrics) != json_line(decision.metrics) && run.is_of_this_build()) {
    decision.block(
        reason::stored_decision_differs, "", Attribution::unattributed,
        "this build made the run, and decision.json has other figures than its evidence");
  }
}

}  // namespace qualify::decide
