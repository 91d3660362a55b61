#include "qualify/base/json_fields.hpp"
#include "qualify/base/text.hpp"
#include "qualify/host/machine.hpp"
#include "setting_rules.hpp"
#include "survey.hpp"

namespace qualify::host {

NLOHMANN_JSON_SERIALIZE_ENUM(FileRole, {{FileRole::declared, "declared"},
                                        {FileRole::executable, "executable"},
                                        {FileRole::library, "library"},
                                        {FileRole::loadable, "loadable"},
                                        {FileRole::weights, "weights"},
                                        {FileRole::input, "input"}})
QUALIFY_JSON_FIELDS(UsedFile, role, path, of_worker, carried, identity, reused)
QUALIFY_JSON_FIELDS(UsedSetting, name, value, of_worker, public_name, public_value)
QUALIFY_JSON_FIELDS(Problem, reason, detail)

namespace {

// Only the variables that bear on identity: nothing could tell which of the others are secret.
Json describe_process(const ProcessView& process) {
  Environment environment;
  for (const auto& [name, value] : process.environment) {
    if (is_relevant_variable(name)) {
      const bool secret = kind_of_setting("$" + name) == SettingKind::secret;
      environment[name] = secret ? std::string(secret_mask) : mask_embedded_secrets(value);
    }
  }
  return {{"pid", process.id.pid},
          {"started_ticks", process.id.started},
          {"executable", process.executable},
          {"folder", process.folder},
          {"arguments", process.command_line.masked},
          {"environment", environment}};
}

}  // namespace

std::string write_sidecar(const Survey& survey, const Endpoint& endpoint, bool with_gpus) {
  Json sidecar{{"host_name", host_name()},
               {"endpoint", {{"host", endpoint.host}, {"port", endpoint.port}}},
               {"gpu_uuids", mapped(with_gpus ? query_gpus() : std::vector<Gpu>(), &Gpu::uuid)},
               {"processes", mapped(survey.processes, describe_process)},
               {"files", survey.files},
               {"settings", survey.settings},
               {"hub_snapshots", mapped(survey.hub_choices, &HubChoice::known_as)},
               {"problems", survey.problems}};

  return pretty_json(sidecar);
}

Survey read_sidecar(const std::string& text) {
  try {
    const Json sidecar = parse_json(text);
    Survey survey{.files = sidecar.at("files"), .settings = sidecar.at("settings")};
    if (sidecar.at("problems").empty()) {
      for (const std::string snapshot : sidecar.value("hub_snapshots", Json::array())) {
        survey.hub_choices.push_back({.known_as = snapshot});
      }
    }
    return survey;
  } catch (const std::exception&) {
    return {};  // nothing is carried over, which can only show more drift
  }
}

std::vector<std::string> withheld_differences(const std::string& from, const std::string& to) {
  using Values = std::map<std::string, std::vector<std::string>>;
  std::array<Values, 2> values;
  std::set<std::string> withheld;
  for (std::size_t side = 0; side < values.size(); ++side) {
    const Survey survey = read_sidecar(side == 0 ? from : to);
    if (survey.files.empty() && survey.settings.empty()) {
      return {};
    }
    for (const UsedSetting& setting : survey.settings) {
      values.at(side)[setting.name].push_back(setting.value.empty() ? "set" : setting.value);
      if (!setting.public_name || !setting.public_value) {
        withheld.insert(setting.name);
      }
    }
  }
  std::vector<std::string> differences;
  for (const std::string& name : withheld) {
    const auto shown = [&](const Values& of) {
      return of.contains(name) ? visible(joined(of.at(name), " ")) : "unset";
    };
    if (value_in(values[0], name) != value_in(values[1], name)) {
      differences.push_back(
          fmt::format("{} is {}, not {}", visible(name), shown(values[1]), shown(values[0])));
    }
  }
  return differences;
}

}  // namespace qualify::host
