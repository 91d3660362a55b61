#include "qualify/campaign/plan.hpp"

#include <fmt/core.h>

#include "forms.hpp"
#include "load/consistency.hpp"
#include "qualify/base/errors.hpp"
#include "qualify/base/json_fields.hpp"
#include "qualify/bundle/layout.hpp"
#include "qualify/bundle/version.hpp"
#include "schema/campaign_keys.hpp"
#include "schema/conform.hpp"
#include "typed.hpp"

namespace qualify::campaign {
namespace {

void require_known_graders(const Json& graders, const bundle::Bundle& bundle,
                           const StepKinds& kinds) {
  for (const auto& [name, version] : graders.items()) {
    const StepKind* kind = find_kind(kinds, name);
    if (kind == nullptr || version.get<int>() > kind->version) {
      bundle::needs_version(bundle.version(), fmt::format("it has version {} of the step kind {}",
                                                          version.dump(), in_quotes(name)));
    }
  }
}

// The plan is held to the same rules as a campaign file, so that no signed nonsense reaches a step.
Campaign stored_campaign(const Json& stored, const Inputs& inputs, const StepKinds& kinds) {
  const SourceText source{.file = "campaign"};
  Complaints complaints(source);
  const Value data(Conformer(kinds, complaints).conform(campaign_shape(kinds), stored, ""));
  if (!data["name"].present()) {
    complaints.at_value("", "it has no name");
  }
  complaints.raise();
  Campaign campaign = typed_campaign(data, kinds);
  check_steps_and_gates(campaign, inputs, complaints);
  complaints.raise();
  return campaign;
}

}  // namespace

Json make_plan(const LoadedCampaign& loaded, const RunFacts& run, const std::string& salt,
               const StepKinds& kinds) {
  Json graders = Json::object();
  for (const Step* step : loaded.campaign.all_steps()) {
    graders[step->kind->name] = step->kind->version;
  }
  Json inputs = Json::array();
  for (const auto& [digest, bytes] : loaded.inputs) {
    inputs.push_back(digest);
  }
  Json variant_terms = Json::object();
  for (const std::string& variant : loaded.campaign.variants()) {
    variant_terms[variant] = terms_digest(loaded, variant);
  }
  return {{"campaign", public_form(loaded.data.json(), salt, kinds)},
          {"campaign_digest", loaded.digest()},
          {"created", run.created},
          {"graders", graders},
          {"harness", {{"version", bundle::product_version()}, {"executable", run.harness}}},
          {"inputs", inputs},
          {"nonce", run.nonce},
          {"smoke", run.smoke},
          {"terms", terms_digest(loaded)},
          {"variant_terms", variant_terms},
          {"earlier_runs", run.earlier}};
}

Plan read_plan(const bundle::Bundle& bundle, const StepKinds& kinds) {
  Plan plan{.kinds = kinds};
  bundle.use_plan([&](const Json& stored) {
    require_known_graders(stored.at("graders"), bundle, kinds);
    plan.campaign_digest = stored.at("campaign_digest");
    plan.run = {stored.at("nonce"),
                stored.at("created"),
                stored.at("harness").at("executable"),
                stored.at("smoke"),
                stored.value("terms", plan.campaign_digest),
                stored.value("earlier_runs", Json()).get<std::optional<EarlierRuns>>(),
                stored.value("variant_terms", Json::object())};
    for (const std::string digest : stored.at("inputs")) {
      if (!bundle.withheld(bundle::layout::input(digest))) {
        plan.inputs[digest] = bundle.read({bundle::layout::input(digest), digest});
      }
    }
    try {
      plan.campaign = stored_campaign(stored.at("campaign"), plan.inputs, kinds);
    } catch (const CampaignError& error) {
      const std::string_view complaint = error.what();
      const std::string_view first = complaint.substr(0, complaint.find('\n'));
      const std::string_view problem = first.substr(first.find(' ') + 1);
      if (bundle::is_later_version(bundle.version())) {
        bundle::needs_version(bundle.version(), problem);
      }
      throw VerifyError(std::string(problem));
    }
  });
  return plan;
}

}  // namespace qualify::campaign
