#include "qualify/campaign/load.hpp"

#include <nlohmann/json.hpp>

#include "baseline_steps.hpp"
#include "consistency.hpp"
#include "document/document.hpp"
#include "plan/forms.hpp"
#include "qualify/campaign/targets.hpp"
#include "schema/campaign_keys.hpp"
#include "schema/conform.hpp"
#include "step_files.hpp"
#include "typed.hpp"

namespace qualify::campaign {
namespace {

// A variant that is launched in one way takes nothing of the other.
bool clashes(const std::string& key, const Json& stated) {
  return key == "command" ? stated.contains("start")
                          : (key == "start" || key == "stop") && stated.contains("command");
}

void inherit(const Json& shared, const Json& stated, Json& variant) {
  for (const auto& [key, value] : shared.items()) {
    if (!stated.contains(key) && !clashes(key, stated)) {
      variant[key] = value;
    } else if (value.is_object()) {
      variant[key].insert(value.begin(), value.end());
    }
  }
}

void append_arguments(Json& variant, const std::string& where, Complaints& complaints) {
  if (!variant.contains("args")) {
    return;
  }
  if (!variant.contains("command")) {
    complaints.at_key(where + "/args", "there is no command to add these to",
                      "give this variant, or [candidate], a command");
    return;
  }
  std::ranges::copy(variant["args"], std::back_inserter(variant["command"]));
  variant.erase("args");
}

// Gives each [[variant]] the keys of [candidate] that it lacks, and removes [candidate].
void fill_in_variants(Json& data, Complaints& complaints) {
  if (!data.contains("variant")) {
    return;
  }
  const Json shared = data.value("candidate", Json::object());
  const Json stated = data.at("variant");
  const char* server_key = shared.contains("command") ? "command" : "start";
  if (shared.contains(server_key) &&
      std::ranges::all_of(stated, [&](const Json& one) { return one.contains(server_key); })) {
    complaints.at_key(fmt::format("/candidate/{}", server_key),
                      "this would never run: beside variants, [candidate] holds what they share",
                      "make it a [[variant]] too");
  }
  for (std::size_t index = 0; index < stated.size(); ++index) {
    Json& variant = data["variant"][index];
    inherit(shared, stated[index], variant);
    append_arguments(variant, fmt::format("/variant/{}", index), complaints);
  }
  data.erase("candidate");
  complaints.raise();
}

}  // namespace

void check_loaded(LoadedCampaign& loaded, Json document, const StepKinds& kinds, Paths paths) {
  take_from_baseline(document, kinds, loaded);
  Complaints complaints(loaded.source);
  Json written = Conformer(kinds, complaints, loaded.folder, paths, loaded.inputs)
                     .conform(campaign_shape(kinds), document, "");
  complaints.raise();
  fill_in_variants(written, complaints);
  written.erase("$schema");
  written.emplace("name", fs::path(loaded.source.file).stem().string());
  inspect_step_files(document, kinds, loaded.folder, written, loaded.inputs);

  loaded.data = Value(with_defaults(campaign_shape(kinds), written, kinds));
  loaded.written = Value(std::move(written));
  loaded.campaign = typed_campaign(loaded.data, kinds);
  check_profiles(loaded.campaign, loaded.data, complaints);
  check_snapshot(loaded.campaign, loaded.data, complaints);
  check_steps_and_gates(loaded.campaign, loaded.inputs, complaints);
  check_targets(loaded, complaints);
  complaints.raise();
}

LoadedCampaign load_campaign(const fs::path& file, const StepKinds& kinds, Paths paths,
                             const Amend& amend) {
  LoadedCampaign loaded;
  Json document = read_document(file, loaded.source);
  if (amend) {
    amend(document);
  }
  loaded.folder = fs::absolute(file).parent_path();
  check_loaded(loaded, document, kinds, paths);
  return loaded;
}

LoadedCampaign load_campaign_text(std::string origin, std::string text, const StepKinds& kinds) {
  LoadedCampaign loaded{{std::move(origin), std::move(text)}, fs::current_path()};
  check_loaded(loaded, parse_document(loaded.source), kinds, Paths::must_exist);
  return loaded;
}

LoadedCampaign reload(const std::string& data, fs::path folder, const StepKinds& kinds) {
  LoadedCampaign loaded{
      .folder = std::move(folder),
      .data = Value(with_defaults(campaign_shape(kinds), parse_json(data), kinds))};
  loaded.written = loaded.data;
  loaded.campaign = typed_campaign(loaded.data, kinds);
  return loaded;
}

Value profile_table(const Value& data, const Profile& profile) {
  if (profile.variant) {
    return data["variant"].items().at(*profile.variant);
  }
  return (profile.role == Role::control ? data["control"] : data)[profile.name];
}

Access LoadedCampaign::access(const Profile& profile) const {
  const Value table = profile_table(data, profile);
  Access access{
      .where = pointer_to(profile),
      .url = table["url"].text_or_empty(),
      .model = table["model"].text_or_empty(),
      .router_url = table["router_url"].text_or_empty(),
      .router_model = table["router_model"].text_or_empty(),
      .command = table["command"].texts(),
      .start = table["start"].texts(),
      .stop = table["stop"].texts(),
      .close = table["close"].texts(),
      .open = table["open"].texts(),
      .environment = table["env"].text_members(),
      .container = table["container"].text_or_empty(),
      .identity_command = table["identity_command"].texts(),
      .log_command = table["log_command"].texts(),
      .api_key_env = table["api_key_env"].text_or_empty(),
      .headers = table["headers"].text_members(),
      .extra_body = table["body"].present() ? table["body"].json().dump() : "{}",
      .ca_file = table["ca_file"].present() ? (folder / table["ca_file"].text()).string() : "",
      .inherits = table["inherit"].present() && table["inherit"].flag(),
      .unset = table["unset"].texts(),
  };
  for (const std::string& file : table["files"].texts()) {
    access.files.push_back(folder / file);
  }
  for (const auto& [inside, here] : table["mounts"].text_members()) {
    access.mounts[inside] = folder / here;
  }
  return access;
}

fs::path LoadedCampaign::baseline() const {
  const Value given = data[incumbent_name]["baseline"];
  return given.present() ? folder / given.text() : fs::path();
}

std::string LoadedCampaign::digest() const {
  return json_digest(data.json());
}

}  // namespace qualify::campaign
