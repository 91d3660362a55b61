#include <map>
#include <nlohmann/json.hpp>
#include <set>

#include "qualify/base/digest.hpp"
#include "qualify/base/text.hpp"
#include "survey.hpp"

namespace qualify::host {
namespace {

// One setting for each name. The order of a repeated flag matters; that of workers does not.
std::vector<UsedSetting> merge_repeats(const std::vector<UsedSetting>& settings) {
  std::map<std::pair<bool, std::string>, std::vector<UsedSetting>> groups;
  for (const UsedSetting& setting : settings) {
    groups[{setting.of_worker, setting.name}].push_back(setting);
  }
  std::vector<UsedSetting> merged;
  for (const auto& [key, group] : groups) {
    UsedSetting setting = group.front();
    std::vector<std::string> values = mapped(group, &UsedSetting::value);
    if (setting.of_worker) {
      const std::set<std::string> distinct(values.begin(), values.end());
      values.assign(distinct.begin(), distinct.end());
    }
    setting.value = joined(values, " ");
    setting.public_value = std::ranges::all_of(group, &UsedSetting::public_value);
    merged.push_back(std::move(setting));
  }
  return merged;
}

std::string unbound_reasons(const std::vector<Problem>& problems) {
  std::vector<std::string> reasons;
  for (const Problem& problem : problems) {
    if (!has(reasons, problem.reason)) {
      reasons.push_back(problem.reason);
    }
  }
  return joined(reasons, "; ");
}

void add_runtime(const Survey& survey, bundle::Identity& identity) {
  for (const auto& [name, package] : survey.packages) {
    identity.packages[to_valid_utf8(name)] = {package.version, package.sha256};
  }
  std::set<bundle::FileIdentity> helpers;
  for (const UsedFile& file : survey.files) {
    if (file.role == FileRole::executable && file.of_worker && !file.own) {
      helpers.insert(file.identity);
    }
    if ((file.role != FileRole::library && file.role != FileRole::loadable) ||
        survey.is_python_source(file)) {
      continue;
    }
    if (file.own) {
      identity.own_libraries[library_name(file.path)].insert(file.identity.sha256);
    }
    if (file.role == FileRole::library) {
      identity.mapped_libraries[library_name(file.path)].insert(file.identity.sha256);
    }
  }
  identity.helpers.assign(helpers.begin(), helpers.end());
}

}  // namespace

bundle::Identity public_identity(const Survey& survey, const ObserveRequest& request) {
  bundle::Identity identity{
      .unbound = unbound_reasons(survey.problems),
      .contradicted = has(survey.problems, Doubt::another_server, &Problem::kind),
      .executables = survey.identities(FileRole::executable),
      .libraries = survey.identities(FileRole::library),
      .weights = survey.identities(FileRole::weights),
      .files = survey.identities(FileRole::declared),
      .weight_format = weight_format(survey),
      .server = request.server,
      .machine = request.machine};
  if (!survey.image_sha256.empty()) {
    identity.executables.push_back({survey.image_sha256});
    std::ranges::sort(identity.executables);
  }
  // Hashed, because arguments are bytes and JSON takes only UTF-8.
  std::map<std::string, std::string> unsalted;
  std::map<std::string, std::string> withheld;
  for (const UsedSetting& setting : merge_repeats(survey.settings)) {
    const std::string prefix(setting.of_worker ? bundle::worker_setting_prefix : "");
    const std::string name =
        setting.public_name ? setting.name : commitment(request.salt, setting.name);
    identity.settings[prefix + name] =
        setting.public_value ? setting.value
                             : commitment(request.salt, setting.name + "=" + setting.value);
    unsalted[sha256(prefix + setting.name)] = sha256(setting.value);
    if (!(setting.public_name && setting.public_value) &&
        !setting.name.ends_with(bundle::device_choice_suffix)) {
      withheld[sha256(prefix + setting.name)] = sha256(setting.value);
    }
  }
  identity.withheld_digest = json_digest(withheld);
  add_runtime(survey, identity);
  Json facts{{"executables", identity.executables},
             {"libraries", identity.libraries},
             {"weights", identity.weights},
             {"files", identity.files},
             {"settings", unsalted},
             {"server", identity.server},
             {"machine", identity.machine}};
  identity.mapped_digest = json_digest(facts);
  std::vector<bundle::FileIdentity> programs;
  std::ranges::set_difference(identity.executables, identity.helpers, std::back_inserter(programs));
  facts["executables"] = programs;
  facts["libraries"] = identity.own_libraries;
  facts["packages"] = identity.packages;
  identity.digest = json_digest(facts);
  if (!survey.processes.empty()) {
    const ProcessId owner = survey.processes.front().id;
    identity.process =
        commitment(request.salt, fmt::format("{}:{}{}", owner.pid, owner.started, survey.instance));
  }
  identity.reused_digests = std::ranges::count_if(survey.files, &UsedFile::reused);
  return identity;
}

}  // namespace qualify::host
