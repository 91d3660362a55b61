#include "container_description.hpp"
#include "identity/setting_rules.hpp"
#include "qualify/base/text.hpp"

namespace qualify::host {
namespace {

// Anyone may read which cgroup a process is in, and every runtime names it after the container.
std::vector<ProcessId> processes_in(const ContainerDescription& container) {
  std::vector<ProcessId> members;
  for (const ProcessStatus& process : running_processes()) {
    const std::string groups = read_or_empty(proc_path(process.id.pid, "cgroup"));
    if (!container.id.empty() && contains(groups, container.id) && !contains(groups, "conmon-")) {
      members.push_back(process.id);
    }
  }
  return members;
}

Survey survey_one(const ContainerDescription& container, const std::vector<ProcessId>& processes,
                  const ObserveRequest& request) {
  Survey survey{.image_sha256 = container.image_sha256};
  if (container.id.empty() || container.image_sha256.empty()) {
    survey.problems.push_back({"its description gives no digest of its container and image"});
  }
  if (container.published_ports &&
      !container.published_ports->contains(std::to_string(request.endpoint.port))) {
    survey.problems.push_back({"its container publishes other ports than the one in its url"});
  }
  ProcessView process = view_container(container, processes, survey);
  // An image's own program is known only by how it answers.
  process.command_line.is_engine =
      process.command_line.is_engine || is_an_engines_dialect(request.server.dialect);
  if (survey.problems.empty()) {
    survey_settings(process, false, request.endpoint.port, survey);
  }
  survey.processes.push_back(std::move(process));
  return survey;
}

std::string digest_of(Survey survey, const ObserveRequest& request) {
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
    return {{.problems = {{"its container is not running, so something else answers", "",
                           Doubt::another_server}}}};
  }
  std::ranges::sort(containers, {}, &ContainerDescription::id);
  ContainerSurvey found;
  std::string instances;
  for (const ContainerDescription& container : containers) {
    const std::vector<ProcessId> processes = processes_in(container);
    Survey survey = survey_one(container, processes, request);
    if (instances.empty()) {
      found.survey = std::move(survey);
    } else if (digest_of(survey, request) != digest_of(found.survey, request)) {
      // In the middle of a rollout, the old pods answer beside the new.
      found.survey.problems.push_back(
          {"unlike containers serve it", container.id, Doubt::another_server});
    }
    instances += fmt::format("{}:{} ", container.id, container.started.time_since_epoch().count());
    found.elsewhere = found.elsewhere || (!container.node.empty() && !is_this_host(container.node));
    append(found.processes, processes);
  }
  found.survey.instance = instances;
  return found;
}

}  // namespace qualify::host
