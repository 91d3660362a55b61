#include "qualify/campaign/plan.hpp"

#include "forms.hpp"
#include "load/consistency.hpp"
#include "qualify/base/basics.hpp"
#include "qualify/base/errors.hpp"
#include "qualify/base/json_fields.hpp"
#include "qualify/base/text.hpp"
#include "qualify/bundle/layout.hpp"
#include "qualify/bundle/version.hpp"
#include "schema/campaign_keys.hpp"
#include "schema/conform.hpp"
#include "typed.hpp"

namespace qualify::campaign {

QUALIFY_JSON_FIELDS(BaselineFacts, seal_sha256, signer, created, profile, verdict, first_nonce,
                    nonce)
QUALIFY_JSON_FIELDS(Errand, kind, seal_sha256)

namespace {

// Empty if `check` has none.
std::string first_complaint(const std::function<void(Complaints&)>& check) {
  const SourceText source{.file = "campaign"};
  Complaints complaints(source);
  try {
    check(complaints);
    complaints.raise();
    return "";
  } catch (const CampaignError& error) {
    const std::string_view all = error.what();
    const std::string_view first = all.substr(0, all.find('\n'));
    return std::string(first.substr(first.find(' ') + 1));
  }
}

// No signed nonsense may reach a step's script.
void check_step(const Plan& plan, const Step& step, Complaints& complaints) {
  Conformer(plan.kinds, complaints).conform({Type::step}, plan.stored_settings(step), "");
  complaints.raise();
  if (step.kind->check) {
    step.kind->check(step.settings, plan.inputs,
                     [&](auto, auto problem, auto) { complaints.at_value("", problem); });
  }
  complaints.raise();
  std::vector<MetricKind> metrics = step.metrics();
  metrics.insert(metrics.end(), {{"pass_rate"}, {"regressions"}});
  for (const Gate& gate : plan.campaign.gates) {
    if (gate.step() == step.id && !has(metrics, gate.quantity(), &MetricKind::name)) {
      complaints.at_value("", "it no longer yields " + gate.metric);
    }
  }
}

void find_misfit(const Plan& plan, Step& step) {
  for (const std::string& name : step.profiles) {
    if (!step.is_pre_weight() && plan.campaign.profile(name) == nullptr) {
      throw VerifyError("there is no profile " + in_quotes(name));
    }
  }
  step.misfit =
      first_complaint([&](Complaints& complaints) { check_step(plan, step, complaints); });
}

// Which profiles a kind probes by default may change too, so the plan spells that out.
Json with_profiles_named(const LoadedCampaign& loaded) {
  const std::vector<std::string> variants = loaded.campaign.variants();
  const Campaign sole =
      variants.empty() ? loaded.campaign : as_sole_candidate(loaded.campaign, variants.front());
  Json data = loaded.data.json();
  for (std::size_t index = 0; index < sole.steps.size(); ++index) {
    if (!sole.steps[index].is_pre_weight()) {
      data["step"][index]["profiles"] = sole.steps[index].profiles;
    }
  }
  return data;
}

std::optional<EarlierRuns> with_todays_terms(std::optional<EarlierRuns> earlier,
                                             const LoadedCampaign& loaded) {
  const auto is_of_format_1 = [](const EarlierRun& run) {
    return has(run.judged, "", &CandidateResult::full_terms);
  };
  if (!earlier || std::ranges::none_of(earlier->runs, is_of_format_1)) {
    return earlier;
  }
  std::vector<std::string> variants = loaded.campaign.variants();
  variants.emplace_back();
  for (const std::string& variant : variants) {
    const std::set<std::string> then = format_1_terms(
        {.data = loaded.data, .campaign = loaded.campaign, .written = loaded.written}, variant);
    const std::string now = terms_digest(loaded, Terms::as_written, variant);
    for (EarlierRun& run : earlier->runs) {
      run.terms = then.contains(run.terms) ? now : run.terms;
      for (CandidateResult& judged : run.judged) {
        judged.terms = then.contains(judged.terms) ? now : judged.terms;
      }
    }
  }
  return earlier;
}

}  // namespace

const std::string& RunFacts::nonce_for(const Step& step, const Profile* profile) const {
  if (baseline && step.kind->oracle != Oracle::none) {
    return baseline->first_nonce;
  }
  return baseline && profile != nullptr && profile->launch == Launch::recorded ? baseline->nonce
                                                                               : nonce;
}

const Json& Plan::stored_settings(const Step& step) const {
  const auto found = std::ranges::find(campaign.steps, step.id, &Step::id);
  return found == campaign.steps.end() ? step.settings.json()
                                       : data.json().at("step").at(found - campaign.steps.begin());
}

void read_campaign(Plan& plan, Json stored) {
  plan.data = Value(std::move(stored));
  plan.campaign = typed_campaign(
      Value(with_defaults(campaign_shape(plan.kinds), with_private_values(plan), plan.kinds)),
      plan.kinds);
  for (Profile& profile : plan.campaign.profiles) {
    if (plan.run.is_recording && profile.role != Role::incumbent) {
      profile.launch = Launch::absent;
    }
  }
  for (Step& step : plan.campaign.steps) {
    find_misfit(plan, step);
  }
  set_budget(plan.campaign, plan.run.budget ? plan.run.budget : plan.campaign.budget);
  // A bisection goes on from each launch's result, so it cannot wait for a second measurement.
  if (plan.run.is_bisection()) {
    plan.campaign.repeats.clear();
  }
  for (std::optional<Step>* check : {&plan.campaign.baseline, &plan.campaign.restored}) {
    if (*check) {
      find_misfit(plan, **check);
    }
  }
}

Json make_plan(const LoadedCampaign& loaded, const RunFacts& run, const std::string& salt,
               const StepKinds& kinds) {
  Json inputs = Json::array();
  Json data = with_profiles_named(loaded);
  set_inputs_apart(data, loaded, salt, [&](const std::string& setting, std::string_view) {
    inputs.push_back(setting);
  });
  Json variant_terms = Json::object();
  Json full_terms = {{"", terms_digest(loaded, Terms::with_defaults)}};
  for (const std::string& variant : loaded.campaign.variants()) {
    variant_terms[variant] = terms_digest(loaded, Terms::as_written, variant);
    full_terms[variant] = terms_digest(loaded, Terms::with_defaults, variant);
  }
  return {{"campaign", public_form(data, salt, kinds)},
          {"campaign_digest", loaded.digest()},
          {"written_digest", json_digest(loaded.written.json())},
          {"created", run.created},
          {"harness", {{"version", bundle::product_version()}, {"executable", run.harness}}},
          {"inputs", inputs},
          {"nonce", run.nonce},
          {"smoke", run.smoke},
          {"budget", run.budget},
          {"recording", run.is_recording},
          {"baseline", run.baseline},
          {"errand", run.errand},
          {"terms", terms_digest(loaded, Terms::as_written)},
          {"full_terms", full_terms},
          {"variant_terms", variant_terms},
          {"earlier_runs", with_todays_terms(run.earlier, loaded)}};
}

Plan read_plan(const bundle::Bundle& bundle, const StepKinds& kinds) {
  Plan plan{.kinds = kinds};
  bundle.use_plan([&](const Json& stored) {
    // Format 1 has no written digest or full terms, and its imports no terms or earlier runs.
    plan.campaign_digest = stored.at("campaign_digest");
    plan.written_digest = stored.value("written_digest", "");
    plan.run = {stored.at("nonce"),
                stored.at("created"),
                stored.at("harness").at("executable"),
                stored.at("smoke"),
                stored.value("terms", plan.campaign_digest),
                stored.value("earlier_runs", Json()).get<std::optional<EarlierRuns>>(),
                stored.value("variant_terms", Json::object()),
                stored.value("full_terms", Json::object()),
                stored.value("budget", Json()).get<std::optional<double>>(),
                stored.value("recording", false),
                stored.value("baseline", Json()).get<std::optional<BaselineFacts>>(),
                stored.value("errand", Json()).get<std::optional<Errand>>()};
    if (stored.at("campaign").contains("/incumbent/baseline"_json_pointer) !=
        plan.run.baseline.has_value()) {
      throw VerifyError("it must name a baseline if, and only if, its incumbent has one");
    }
    for (const std::string setting : stored.at("inputs")) {
      read_input(bundle, setting, plan);
    }
    read_campaign(plan, stored.at("campaign"));
    plan.as_run = plan.campaign;
    const std::string problem = first_complaint([&](Complaints& complaints) {
      Conformer(kinds, complaints).conform(campaign_shape(kinds), plan.data.json(), "");
      complaints.raise();
      check_steps_and_gates(plan.campaign, plan.inputs, complaints);
    });
    // A later version's key may be a rule that this one would not know to keep.
    if (!problem.empty() && bundle::is_later_version(bundle.version())) {
      bundle::needs_version(bundle.version(), problem);
    }
    // A reader may know fewer kinds than its build does: the store has no use for `imported`.
    // A switch has no step.
    if (!problem.empty() && plan.run.harness.sha256 == bundle::own_build() &&
        !plan.run.is_switch() &&
        !has(plan.campaign.steps, "", [](const Step& step) { return step.kind->name; })) {
      throw VerifyError(problem);
    }
  });
  return plan;
}

std::optional<std::vector<std::string>> defaults_changed(const Plan& plan,
                                                         const LoadedCampaign& loaded) {
  std::vector<std::string> keys;
  if (plan.campaign_digest == loaded.digest()) {
    return keys;
  }
  const Json& written = loaded.written.json();
  if (plan.written_digest.empty() ? plan.campaign_digest != json_digest(lasting_form(written))
                                  : plan.written_digest != json_digest(written)) {
    return std::nullopt;
  }
  Json today = with_profiles_named(loaded);
  set_inputs_apart(today, loaded, "", [](auto, auto) {});
  for (const Json& change : Json::diff(plan.data.json(), public_form(today, "", plan.kinds))) {
    // Commitments differ from run to run, and a key that only one side knows has not moved.
    const std::string key = change["path"];
    const bool in_list = key.ends_with('-') || std::isdigit(key.back()) != 0;
    const std::string value = change.value("value", Json()).dump().substr(1);
    if ((change["op"] == "replace" || in_list) && !value.starts_with("withheld:") &&
        !is_private_reference(value)) {
      keys.push_back(key.substr(0, key.find_last_not_of("/-0123456789") + 1));
    }
  }
  keys.erase(std::unique(keys.begin(), keys.end()), keys.end());
  return keys;
}

}  // namespace qualify::campaign
