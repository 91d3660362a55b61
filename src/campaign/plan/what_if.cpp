#include <nlohmann/json.hpp>

#include "document/document.hpp"
#include "forms.hpp"
#include "load/consistency.hpp"
#include "qualify/base/basics.hpp"
#include "schema/campaign_keys.hpp"
#include "schema/conform.hpp"

namespace qualify::campaign {
namespace {

// Only keys that change a grade, and no action, can be changed after the fact. None has a default
// here, so that one which the file leaves out stays as it was.
Shape policy_file_shape(const StepKinds& kinds) {
  const auto keep = [](std::vector<Key> keys, const std::vector<std::string>& names) {
    std::erase_if(keys, [&](const Key& key) { return !has(names, key.name); });
    for (Key& key : keys) {
      key.fallback.clear();
    }
    return keys;
  };
  std::vector<Key> step = keep(find_kind(kinds, "top_p")->keys, {"policy", "mass_tolerance"});
  step.push_back(required_key("id", shape::name(), "The top_p step to grade anew."));
  std::vector<Key> keys = keep(campaign_shape(kinds).keys, {"accept", "gate", "policy", "require"});
  keys.push_back({"step", shape::list(shape::table(std::move(step))), ""});
  return shape::table(std::move(keys));
}

void change_steps(const Json& changes, Json& steps, Complaints& complaints) {
  for (std::size_t index = 0; index < changes.size(); ++index) {
    const Json& change = changes[index];
    const auto step = std::find_if(steps.begin(), steps.end(), [&](const Json& one) {
      return one.at("id") == change.at("id") && one.at("kind") == "top_p";
    });
    if (step == steps.end()) {
      complaints.at_value("/step/" + std::to_string(index) + "/id",
                          "the bundle has no top_p step with this id");
    } else {
      step->update(change);
    }
  }
}

}  // namespace

void apply_what_if(Plan& plan, const fs::path& policy_file) {
  SourceText source;
  const Json document = read_document(policy_file, source);
  Complaints complaints(source);
  Json changes =
      Conformer(plan.kinds, complaints).conform(policy_file_shape(plan.kinds), document, "");
  complaints.raise();

  Json data = plan.data.json();
  change_steps(changes["step"], data.at("step"), complaints);
  for (const Json& change : changes["step"]) {
    plan.changed_steps.insert(change.at("id").get<std::string>());
  }
  changes.erase("step");
  const std::vector<Step> steps_before = plan.campaign.steps;
  data.update(changes);
  read_campaign(plan, std::move(data));
  // A gate on a metric that the step lacks is the policy's fault, and does not make it a misfit.
  for (std::size_t index = 0; index < steps_before.size(); ++index) {
    plan.campaign.steps[index].misfit = steps_before[index].misfit;
    plan.campaign.steps[index].goes_by_rounds = steps_before[index].goes_by_rounds;
  }
  plan.campaign.repeats = plan.as_run.repeats;
  check_steps_and_gates(plan.campaign, plan.inputs, complaints);
  complaints.raise();
  plan.is_what_if = true;
}

}  // namespace qualify::campaign
