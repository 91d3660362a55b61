#include "qualify/campaign/earlier.hpp"

#include <nlohmann/json.hpp>

#include "baseline_steps.hpp"
#include "consistency.hpp"
#include "document/document.hpp"
#include "plan/forms.hpp"
#include "qualify/base/errors.hpp"

namespace qualify::campaign {
namespace {

bool holds_a_commitment(const Json& value) {
  return contains(value.dump(), "\"withheld:");
}

// Only `switch` runs a candidate's close and open, so they may be added for it.
Json commitments_of(const Value& data, const Profile& profile) {
  Json table = Json::object();
  for (const auto& [key, value] : profile_table(data, profile).members()) {
    if (holds_a_commitment(value.json()) &&
        (profile.role == Role::incumbent || (key != "close" && key != "open"))) {
      table[key] = value.json();
    }
  }
  return table;
}

void require_same_servers(const Plan& plan, const LoadedCampaign& loaded, const std::string& salt) {
  const Value now(public_form(loaded.data.json(), salt, plan.kinds));
  for (const Profile& profile : plan.campaign.profiles) {
    const Profile* own = loaded.campaign.profile(profile.name);
    if (profile.launch != Launch::recorded &&
        (own == nullptr || commitments_of(now, *own) != commitments_of(plan.data, profile))) {
      throw InputError(
          "{} no longer has the {} that the run had; put it back, or name a copy of the file as "
          "it was with --campaign",
          loaded.source.file, profile.name);
    }
  }
}

}  // namespace

LoadedCampaign load_servers(const Plan& plan, const fs::path& file, const std::string& salt) {
  LoadedCampaign loaded =
      load_campaign(file, plan.kinds, Paths::may_be_absent, [&](Json& document) {
        if (!document.is_object()) {
          return;
        }
        for (const char* key : {"gate", "accept", "require", "new_model", "target", "budget"}) {
          document.erase(key);
        }
        if (plan.run.baseline) {
          document.erase(incumbent_name);
          document.erase("snapshot");
        }
        document["step"] = Json::array({{{"kind", "preflight"}}});
      });
  if (!salt.empty()) {
    require_same_servers(plan, loaded, salt);
  }
  return loaded;
}

LoadedCampaign with_steps_of(const Plan& plan, const LoadedCampaign& servers, const Amend& amend) {
  LoadedCampaign loaded{
      .source = {servers.source.file}, .folder = servers.folder, .inputs = plan.inputs};
  const Json recorded = with_private_values(plan);
  Json document = servers.written.json();
  for (const char* key : {"step", "accept", "new_model", "seed"}) {
    if (recorded.contains(key)) {
      document[key] = recorded[key];
    }
  }
  document["gate"] = gates_as_written(recorded.at("gate"));
  for (std::size_t index = 0; index < document["step"].size(); ++index) {
    if (holds_a_commitment(document["step"][index])) {
      SourceText source = servers.source;
      document["step"][index] = parse_document(source).at("step").at(index);
    }
  }
  amend(document);
  check_loaded(loaded, document, plan.kinds, Paths::must_exist);
  return loaded;
}

}  // namespace qualify::campaign
