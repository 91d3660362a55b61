#include "container_description.hpp"
#include "identity/setting_rules.hpp"

namespace qualify::host {
namespace {

// Anyone may read which cgroup a process is in, and every runtime names it after the container.
std::vector<ProcessId> processes_in(const ContainerDescription& container) {
  std::vector<ProcessId> members;
  for (const ProcessStatus& process : running_processes()) {
    const std::string groups = read_or_empty(proc_path(process.id.pid, "cgroup"));
    if (contains(groups, container.id) && !contains(groups, "conmon-")) {
      members.push_back(process.id);
    }
  }
  return members;
}

// Such weights would otherwise pass for a name on a hub, and count by that name alone.
void require_readable_mounts(const ProcessView& process, Survey& survey) {
  for (const Argument& argument : process.command_line.arguments) {
    const fs::path path = process.folder / argument.value;
    std::error_code unreadable;
    if (kind_of_setting(argument.name) == SettingKind::model && argument.value.starts_with('/') &&
        !process.is_in_image(path) && !fs::exists(process.reach(path), unreadable)) {
      survey.problems.push_back(
          {"its weights are on a volume that cannot be read here; say where with mounts", path});
    }
  }
}

Survey survey_one(const ContainerDescription& container, const ObserveRequest& request) {
  Survey survey{.image_sha256 = container.image_sha256};
  if (container.id.empty() || container.image_sha256.empty()) {
    survey.problems.push_back({"its description gives no digest of its container and image"});
  }
  if (container.published_ports &&
      !container.published_ports->contains(std::to_string(request.endpoint.port))) {
    survey.problems.push_back({"its container publishes other ports than the one in its url"});
  }
  ProcessView process{.started = container.started,
                      .mounts = container.mounts,
                      .folder = fs::path("/") / container.folder,
                      .executable = container.words.at(0),
                      .command_line = parse_command_line(container.words.at(0), container.words),
                      .environment = container.environment};
  process.environment.emplace("HOME", "/root");
  require_readable_mounts(process, survey);
  if (survey.problems.empty()) {
    survey_settings(process, false, request.endpoint.port, survey);
  }
  survey.processes.push_back(std::move(process));
  return survey;
}

std::string digest_of_container(const ContainerDescription& container,
                                const ObserveRequest& request) {
  Survey survey = survey_one(container, request);
  survey.hash(request.hashing);
  return public_identity(survey, request).digest;
}

}  // namespace

ContainerSurvey survey_container(const ObserveRequest& request) {
  std::vector<ContainerDescription> containers;
  try {
    containers = describe_containers(*request.container);
  } catch (const ContainerUnknown& error) {
    return {{.problems = {{error.what(), error.detail}}}};
  }
  std::erase_if(containers, [](const ContainerDescription& one) { return !one.running; });
  if (containers.empty()) {
    return {{.problems = {{"its container is not running, so something else answers", "", true}}}};
  }
  std::ranges::sort(containers, {}, &ContainerDescription::id);
  ContainerSurvey found{survey_one(containers.front(), request)};
  for (const ContainerDescription& container : containers) {
    found.survey.instance +=
        fmt::format("{}:{} ", container.id, container.started.time_since_epoch().count());
    found.elsewhere = found.elsewhere || (!container.node.empty() && !is_this_host(container.node));
    if (!container.id.empty()) {
      append(found.processes, processes_in(container));
    }
    // In the middle of a rollout, the old pods answer beside the new.
    if (&container != &containers.front() && digest_of_container(container, request) !=
                                                 digest_of_container(containers.front(), request)) {
      found.survey.problems.push_back({"unlike containers serve it", container.id, true});
    }
  }
  return found;
}

}  // namespace qualify::host
