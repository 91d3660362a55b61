#include "baseline_steps.hpp"

#include <nlohmann/json.hpp>

#include "plan/forms.hpp"
#include "qualify/base/errors.hpp"
#include "qualify/base/text.hpp"
#include "qualify/campaign/plan.hpp"

namespace qualify::campaign {
namespace {

void take_steps(const Plan& plan, Json recorded, const fs::path& folder, Json& document) {
  const bool is_new_model = document.value("new_model", Json()) == true;
  document["step"] = Json::array();
  for (std::size_t index = 0; index < plan.campaign.steps.size(); ++index) {
    const Step& step = plan.campaign.steps[index];
    Json table = recorded.at("step").at(index);
    if (step.has_users_text() && !plan.inputs.contains(step.settings["file"].text())) {
      throw InputError(
          "the baseline {} withholds the text of its step {}; use the run's own folder",
          folder.string(), step.id);
    }
    if (contains(table.dump(), "\"withheld:")) {
      throw InputError("the step {} of the baseline {} has private settings; name its campaign too",
                       step.id, folder.string());
    }
    if (table.contains("profiles")) {
      std::erase_if(table["profiles"].get_ref<Json::array_t&>(), [](const Json& name) {
        return name != incumbent_name && name != candidate_name;
      });
    }
    if (!is_new_model || step.kind->name != "fidelity") {
      document["step"].push_back(std::move(table));
    }
  }
  recorded["gate"] = gates_as_written(recorded["gate"]);
  for (const char* key : {"gate", "require", "budget"}) {
    if (recorded.contains(key)) {
      document.emplace(key, recorded[key]);
    }
  }
}

}  // namespace

Json gates_as_written(Json gates) {
  for (Json& gate : gates) {
    if (!gate.contains("relative_to")) {
      gate.erase("confidence");
    }
  }
  return gates;
}

void take_from_baseline(Json& document, const StepKinds& kinds, LoadedCampaign& loaded) {
  const Json::json_pointer key("/incumbent/baseline");
  if (!document.contains(key) || !document[key].is_string()) {
    return;
  }
  const fs::path folder = loaded.folder / document[key].get<std::string>();
  if (std::error_code unseen; !fs::exists(folder, unseen)) {
    return;  // which is said with the campaign's other faults
  }
  const Plan plan = read_plan(bundle::Bundle(folder), kinds);
  const Json recorded = with_private_values(plan);
  const Json profile =
      recorded.value(plan.run.is_recording ? incumbent_name : candidate_name, Json::object());
  const bool takes_steps = !document.contains("step");
  for (const char* name : request_keys) {
    if (profile.contains(name)) {
      document[incumbent_name].emplace(name, profile[name]);
      if (takes_steps && document.value(candidate_name, Json()).is_object()) {
        document[candidate_name].emplace(name, profile[name]);
      }
    }
  }
  document.emplace("seed", plan.campaign.seed);
  if (takes_steps) {
    take_steps(plan, recorded, folder, document);
    loaded.inputs = plan.inputs;
  }
}

}  // namespace qualify::campaign
