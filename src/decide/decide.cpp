#include "qualify/decide/decide.hpp"

#include "qualify/base/basics.hpp"
#include "qualify/base/errors.hpp"
#include "qualify/bundle/layout.hpp"
#include "qualify/steps/shard.hpp"
#include "stored/stored.hpp"

namespace qualify::decide {
namespace {

Findings require_run_of(const campaign::LoadedCampaign& loaded, const campaign::Plan& plan) {
  const std::optional<std::vector<std::string>> keys = defaults_changed(plan, loaded);
  if (!keys) {
    throw VerifyError(fmt::format(
        "{0}: the bundle ran campaign {1} ({2}), and this one is {3}\n"
        "a key or an input file differs; {0} shows what ran",
        bundle::layout::plan, plan.campaign_digest, plan.campaign.name, loaded.digest()));
  }
  Findings found;
  if (!keys->empty()) {
    found.note("defaults_changed", "",
               fmt::format("it is a run of that file, but today these have other defaults: {}",
                           fmt::join(*keys, ", ")));
  }
  return found;
}

void cut_shards_short(Evidence& run) {
  for (auto& [key, outcome] : run.outcomes) {
    const steps::Shard shard = steps::shard_of(run.campaign.step(key.first)->settings);
    if (outcome.complete() && !shard.is_whole()) {
      outcome.cut_short = fmt::format("this is shard {} of {}, which counts only with the others",
                                      shard.number, shard.count);
    }
  }
}

// A decision is sealed, printed and uploaded, so it names the cause and quotes nothing.
void drop_users_text(Evidence& run) {
  for (auto& [key, outcome] : run.outcomes) {
    if (!run.campaign.step(key.first)->has_users_text()) {
      continue;
    }
    std::map<std::tuple<steps::Layer, std::string, int>, std::shared_ptr<const steps::Failure>>
        bare;
    for (steps::Verdict& verdict : outcome.verdicts) {
      if (const auto failure = verdict.failure) {
        auto& shared = bare[{failure->layer, failure->cause, failure->status}];
        if (!shared) {
          const std::string status =
              failure->status == 0 ? "" : fmt::format(" {}", failure->status);
          shared = std::make_shared<steps::Failure>(steps::Failure{
              failure->layer, failure->cause, failure->cause + status, failure->status});
        }
        verdict.failure = shared;
      }
    }
    outcome.example.clear();
  }
}

Decision decide_on_candidate(const StoredRun& run, const Grades& grades, const Evidence& evidence) {
  Decision decision = judge(evidence);
  stand_on_sealed_decision(run, grades.ungraded, decision);
  const LineageFindings lineage = judge_lineage(evidence, decision);
  decision.add(lineage);
  decision.judged = lineage.judged;
  if (!run.plan.is_what_if) {
    uphold_sealed_decision(run, grades.pooled, !evidence.excuses.empty(), decision);
  }
  decision.not_regraded = grades.not_regraded;
  decision.what_if = run.plan.is_what_if;
  decision.campaign_digest = run.plan.campaign_digest;
  decision.signer = run.bundle.signer().id();
  return decision;
}

Decision decide_on_run(const StoredRun& run, Grades grades, const Options& options,
                       bool about_to_be_sealed) {
  const campaign::Plan& plan = run.plan;
  run.require_trusted(options.trusted);
  Findings of_the_run = options.campaign ? require_run_of(*options.campaign, plan) : Findings();
  const bool has_seal = about_to_be_sealed || run.bundle.seal_sha256();
  if (!has_seal) {
    of_the_run.note("unsealed", "", "only the plan is signed: anyone could have written the rest",
                    Attribution::environment);
  }
  for (const std::string& name : run.bundle.attestations_from_elsewhere()) {
    of_the_run.note(
        "sign_off_missing", "",
        fmt::format("the bundle lacks {}, which its store has; that copy is used", name),
        Attribution::environment);
  }
  if (plan.is_what_if) {
    of_the_run.note("what_if", "",
                    "these are not the rules that the run declared, so this cannot be approved");
  } else {
    of_the_run.add(grades.differences);
  }

  std::set<std::string> trusted;
  std::ranges::transform(options.trusted, std::inserter(trusted, trusted.end()),
                         &bundle::PublicKey::id);
  const std::vector<OpenedSignOff> opened = open_sign_offs(run);
  std::vector<std::string> excuses = excuses_in(parties_of(run), opened, trusted);
  append(excuses, options.excuses);

  // A run that a circumstance cut short keeps its seal open, so that it can be resumed.
  Evidence evidence{.campaign = plan.campaign,
                    .timeline = run.timeline,
                    .outcomes = std::move(grades.outcomes),
                    .facts = plan.run,
                    .sealed = about_to_be_sealed || run.bundle.finally_sealed() ||
                              (has_seal && can_be_resumed(plan.campaign, run.timeline)),
                    .patches = patches_of(run),
                    .excuses = std::move(excuses)};
  if (!options.include_text) {
    drop_users_text(evidence);
  }
  if (!grades.pooled) {
    cut_shards_short(evidence);
  }
  std::vector<Decision> variants;
  for (const std::string& variant : plan.campaign.variants()) {
    variants.push_back(decide_on_candidate(run, grades, evidence_of_variant(evidence, variant)));
  }
  Decision decision = variants.empty() ? decide_on_candidate(run, grades, evidence)
                                       : decision_on_all(std::move(variants), plan.campaign);

  const auto for_each_part = [&](const std::function<void(Decision&)>& change) {
    change(decision);
    std::ranges::for_each(decision.variants, change);
  };
  for_each_part([&](Decision& one) { one.add(of_the_run); });

  // People sign off on the run as a whole, so a review that is missing is missing for each variant.
  const SignOffFindings sign_offs = judge_sign_offs(parties_of(run), opened, trusted, decision);
  for_each_part([&](Decision& one) {
    one.add(sign_offs);
    one.sign_offs = sign_offs.results;
    one.promoted = sign_offs.promoted;
    one.signer_trusted = !trusted.empty();
    one.can_be_resumed = !plan.run.errand && can_be_resumed(plan.campaign, run.timeline) &&
                         run.bundle.attestations().empty();
  });
  return decision;
}

Decision seal_with(const bundle::BundleWriter& writer, const campaign::StepKinds& kinds,
                   Grades (*grade)(const StoredRun&)) {
  writer.remove_conclusions();
  const StoredRun run(writer.folder(), kinds);
  // A run of format 1 that this build restores stays one, which its own build may resume.
  const bool has_grades = run.bundle.format() > 1;
  Decision decision = decide_on_run(run, has_grades ? grade(run) : audited_grades(run), {}, true);
  if (has_grades) {
    writer.write(bundle::layout::verdict, verdict_text(decision));
  }
  writer.write(bundle::layout::decision, to_json_text(decision));
  writer.seal(run.timeline.end && run.timeline.end->signal == 0 &&
              !can_be_resumed(run.plan.campaign, run.timeline));
  return decision;
}

}  // namespace

Decision decide(const StoredRun& run, const Options& options) {
  run.require_trusted(options.trusted);  // before the audit, which may be long
  return decide(run, audited_grades(run), options);
}

Decision decide(const StoredRun& run, Grades grades, const Options& options) {
  return decide_on_run(run, std::move(grades), options, false);
}

Decision decide_and_seal(const bundle::BundleWriter& writer, const campaign::StepKinds& kinds) {
  try {
    return seal_with(writer, kinds, write_grades);
  } catch (const std::system_error&) {
    // On a full disk, the room that the run reserved holds a decision and a seal, and no grades.
    return seal_with(writer, kinds, audited_grades);
  }
}

Findings judge_one_step(const campaign::Plan& plan, const campaign::Step& step,
                        steps::Outcome outcome, const steps::Outcome* incumbents,
                        const std::map<std::string, bundle::Identity>& identities) {
  const std::vector<std::string> variants = plan.campaign.variants();
  Evidence run{.campaign = variants.empty() ? plan.campaign
                                            : as_sole_candidate(plan.campaign, variants.front()),
               .facts = plan.run};
  for (const auto& [profile, identity] : identities) {
    run.timeline.identities[{profile, bundle::moment::before}] = identity;
  }
  outcome.planned_attempts = steps::workload_of(step, plan.inputs).attempts;
  // Only a later step can say what causes these.
  std::erase_if(outcome.verdicts, [](const steps::Verdict& verdict) {
    return verdict.is_difference() && verdict.failure->cause == steps::first_token_differs;
  });
  run.outcomes[{step.id, campaign::candidate_name}] = std::move(outcome);
  if (incumbents != nullptr) {
    run.outcomes[{step.id, campaign::incumbent_name}] = *incumbents;
  }
  Findings found = judge_differences(run, {});
  found.add(judge_steps(run));
  found.add(judge_gates(run, measure(run)));
  std::erase_if(found.reasons, [&](const Finding& one) { return one.step != step.id; });
  return found;
}

}  // namespace qualify::decide
