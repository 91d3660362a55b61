#include "qualify/gate/decide.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "judgement.hpp"
#include "qualify/evidence/errors.hpp"
#include "qualify/evidence/layout.hpp"
#include "qualify/gate/lineage.hpp"
#include "qualify/gate/sign_offs.hpp"

namespace qualify::gate {
namespace {

void require_options_met(const Run& run, const Options& options) {
  const std::string signer = run.bundle.signer().id();
  if (!options.trusted.empty() &&
      std::ranges::count(options.trusted, signer, &evidence::PublicKey::id) == 0) {
    throw evidence::VerifyError(fmt::format("{}: the bundle was signed by {}, which is not trusted",
                                            evidence::layout::public_key, signer));
  }
  if (options.campaign_digest && *options.campaign_digest != run.plan.campaign_digest) {
    throw evidence::VerifyError(fmt::format("{}: the bundle ran campaign {}, and this one is {}",
                                            evidence::layout::plan, run.plan.campaign_digest,
                                            *options.campaign_digest));
  }
}

void judge_ending(Judgement& judgement, bool sealed) {
  const std::optional<evidence::RunEnded>& end = judgement.history.end;
  if (judgement.history.reopenings > 0) {
    judgement.block(reason::run_incomplete, "", Attribution::environment,
                    "the run was killed, and another process finished its restoration");
  } else if (end && end->signal != 0) {
    judgement.block(reason::run_incomplete, "", Attribution::environment,
                    fmt::format("the run was interrupted by signal {}", end->signal));
  } else if (!end || !sealed) {
    judgement.block(reason::run_incomplete, "", Attribution::environment,
                    "the run has no final seal: it was killed, or is still going");
  }
}

void note_stored_decision(const Run& run, Judgement& judgement) {
  const auto file = run.bundle.sealed_file(evidence::layout::decision);
  if (!file || !run.bundle.finally_sealed()) {
    return;
  }
  // It was stored before anyone could review the run.
  const bool passed_then =
      judgement.decision.promote() && judgement.campaign.sign_offs.reviewers == 0;
  run.bundle.use_json(*file, [&](const evidence::Json& stored) {
    if (stored.value("decision", "") != (passed_then ? "promote" : "do_not_promote")) {
      judgement.note("stored_decision_differs", "",
                     "the decision stored in the bundle is not the one that its evidence gives");
    }
  });
}

}  // namespace

bool step_blocks(const campaign::Plan& plan, const campaign::Step& step, steps::Outcome outcome) {
  const History nothing_else;
  Judgement judgement{plan.campaign, nothing_else, plan.run.smoke};
  judgement.outcomes[{step.id, campaign::candidate_name}] = std::move(outcome);
  measure_steps(judgement);
  judge_steps(judgement);
  judge_gates(judgement);
  return std::ranges::count(judgement.decision.reasons, step.id, &Finding::step) > 0;
}

Decision decide(const Run& run, const Options& options) {
  require_options_met(run, options);
  const campaign::Campaign& campaign = run.plan.campaign;
  Judgement judgement{campaign, run.history, run.plan.run.smoke};
  for (const campaign::Step* step : campaign.all_steps()) {
    for (const std::string& profile : step->profiles) {
      if (auto outcome = regrade(run, *step, profile)) {
        judgement.outcomes[{step->id, profile}] = std::move(*outcome);
      }
    }
  }
  measure_steps(judgement);
  measure_memory(judgement);

  judge_restoration(judgement);
  judge_ending(judgement, run.bundle.finally_sealed() || options.about_to_be_sealed);
  judge_failures(judgement);
  judge_identities(judgement);
  judge_steps(judgement);
  judge_gates(judgement);
  judge_claims(judgement);
  judge_coverage(judgement);
  judge_lineage(run, judgement.decision);
  if (options.what_if) {
    judgement.note("what_if", "",
                   "these are not the rules that the run declared, so this cannot be approved");
  } else {
    note_stored_decision(run, judgement);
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
  judge_sign_offs(run, options, decision);
  return std::move(decision);
}

}  // namespace qualify::gate
