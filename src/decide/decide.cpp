#include "qualify/decide/decide.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "judgement.hpp"
#include "qualify/base/errors.hpp"
#include "qualify/bundle/layout.hpp"
#include "qualify/decide/lineage.hpp"
#include "qualify/decide/sign_offs.hpp"
#include "qualify/decide/withheld.hpp"
#include "variants.hpp"

namespace qualify::decide {
namespace {

void require_options_met(const StoredRun& run, const Options& options) {
  require_trusted(run, options.trusted);
  if (options.campaign_digest && *options.campaign_digest != run.plan.campaign_digest) {
    throw VerifyError(
        fmt::format("{0}: the bundle ran campaign {1} ({2}), and this one is {3}\n"
                    "a key or an input file differs; {0} shows what ran",
                    bundle::layout::plan, run.plan.campaign_digest, run.plan.campaign.name,
                    *options.campaign_digest));
  }
}

// A run that a circumstance cut short keeps its seal open, so that it can be resumed.
bool is_sealed_at_its_end(const StoredRun& run, const Options& options) {
  return run.bundle.finally_sealed() || options.about_to_be_sealed ||
         (run.bundle.seal_sha256() && can_be_resumed(run.plan.campaign, run.timeline));
}

void judge_ending(Judgement& judgement, bool sealed) {
  const std::optional<bundle::RunEnded>& end = judgement.timeline.end;
  std::string fact;
  if (judgement.timeline.reopenings > 0) {
    fact = "the run was killed, and another process finished its restoration";
  } else if (end && end->signal != 0) {
    fact = fmt::format("the run was interrupted by signal {}", end->signal);
  } else if (!end || !sealed) {
    fact = "the run has no final seal: it was killed, or is still going";
  } else {
    return;
  }
  judgement.block(reason::run_incomplete, "", Attribution::environment, fact);
  judgement.log_friction("interrupted", "", Attribution::environment, fact);
}

void note_stored_decision(const StoredRun& run, Decision& decision) {
  const auto file = run.bundle.sealed_file(bundle::layout::decision);
  if (!file || !run.bundle.finally_sealed()) {
    return;
  }
  // It was stored before anyone could review the run.
  const bool passed_then = decision.promote() && run.plan.campaign.sign_offs.reviewers == 0;
  run.bundle.use_json(*file, [&](const Json& stored) {
    if (stored.value("decision", "") != (passed_then ? "promote" : "do_not_promote")) {
      decision.notes.push_back(
          {"stored_decision_differs", "", Attribution::unattributed,
           "the decision stored in the bundle is not the one that its evidence gives"});
    }
  });
}

Outcomes regrade_all(const StoredRun& run) {
  Outcomes outcomes;
  for (const campaign::Step* step : run.plan.campaign.all_steps()) {
    for (const std::string& profile : step->profiles) {
      if (auto outcome = regrade(run, *step, profile)) {
        outcomes[{step->id, profile}] = std::move(*outcome);
      }
    }
  }
  return outcomes;
}

// `judgement` holds the campaign, history and outcomes of one candidate of the run.
Decision decide_on_candidate(const StoredRun& run, const Options& options, Judgement judgement) {
  const campaign::Campaign& campaign = judgement.campaign;
  measure_steps(judgement);
  measure_memory(judgement);

  judge_restoration(judgement);
  judge_interruptions(judgement);
  judge_ending(judgement, is_sealed_at_its_end(run, options));
  judge_failures(judgement);
  judge_host(judgement);
  judge_identities(judgement);
  judge_steps(judgement);
  judge_gates(judgement);
  judge_lost_gates(judgement, run.plan.inputs);
  judge_claims(judgement);
  judge_coverage(judgement);
  log_other_friction(judgement);
  judge_withheld(run, judgement.decision);
  judge_lineage(run, judgement.decision);
  if (options.what_if) {
    judgement.note("what_if", "",
                   "these are not the rules that the run declared, so this cannot be approved");
  }

  Decision& decision = judgement.decision;
  decision.what_if = options.what_if;
  decision.campaign = campaign.name;
  decision.campaign_digest = run.plan.campaign_digest;
  decision.signer = run.bundle.signer().id();
  decision.signer_trusted = !options.trusted.empty();
  for (const campaign::Profile& profile : campaign.profiles) {
    decision.profiles.push_back(profile.name);
  }
  if (decision.profiles.empty()) {
    decision.profiles = {campaign::candidate_name};
  }
  for (const auto& [profile, measures] : judgement.measures) {
    for (const auto& [name, measure] : measures) {
      decision.metrics[profile][name] = measure.value;
    }
  }
  return std::move(decision);
}

Decision decide_on_variants(const StoredRun& run, const Options& options,
                            const Outcomes& outcomes) {
  const campaign::Campaign& campaign = run.plan.campaign;
  std::vector<Decision> decisions;
  for (const std::string& variant : campaign.variants()) {
    decisions.push_back(
        decide_on_candidate(run, options,
                            {.campaign = as_sole_candidate(campaign, variant),
                             .timeline = timeline_of_variant(run.timeline, campaign, variant),
                             .smoke = run.plan.run.smoke,
                             .outcomes = outcomes_of_variant(outcomes, campaign, variant),
                             .decision = {.variant = variant}}));
  }
  return decision_on_all(std::move(decisions), campaign);
}

}  // namespace

void require_trusted(const StoredRun& run, const std::vector<bundle::PublicKey>& trusted) {
  const std::string signer = run.bundle.signer().id();
  if (!trusted.empty() && std::ranges::count(trusted, signer, &bundle::PublicKey::id) == 0) {
    throw VerifyError(fmt::format("{}: the bundle was signed by {}, which is not trusted",
                                  bundle::layout::public_key, signer));
  }
}

bool step_blocks(const campaign::Plan& plan, const campaign::Step& step, steps::Outcome outcome) {
  const std::vector<std::string> variants = plan.campaign.variants();
  const campaign::Campaign campaign =
      variants.empty() ? plan.campaign : as_sole_candidate(plan.campaign, variants.front());
  const Timeline nothing_else;
  Judgement judgement{campaign, nothing_else, plan.run.smoke};
  judgement.outcomes[{step.id, campaign::candidate_name}] = std::move(outcome);
  measure_steps(judgement);
  judge_steps(judgement);
  judge_gates(judgement);
  return std::ranges::count(judgement.decision.reasons, step.id, &Finding::step) > 0;
}

Decision decide(const StoredRun& run, const Options& options) {
  require_options_met(run, options);
  const campaign::Campaign& campaign = run.plan.campaign;
  Decision decision =
      campaign.variants().empty()
          ? decide_on_candidate(run, options,
                                {campaign, run.timeline, run.plan.run.smoke, regrade_all(run)})
          : decide_on_variants(run, options, regrade_all(run));
  if (!options.what_if) {
    note_stored_decision(run, decision);
  }
  // People sign off on the run as a whole, so a review that is missing is missing for each variant.
  const auto from_the_evidence = std::ssize(decision.reasons);
  judge_sign_offs(run, options, decision);
  for (Decision& variant : decision.variants) {
    variant.reasons.insert(variant.reasons.end(), decision.reasons.begin() + from_the_evidence,
                           decision.reasons.end());
    variant.sign_offs = decision.sign_offs;
    variant.promoted = decision.promoted;
  }
  return decision;
}

}  // namespace qualify::decide
