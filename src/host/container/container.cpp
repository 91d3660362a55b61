#include <algorithm>
#include <system_error>

#include "container_description.hpp"

namespace qualify::host {

std::string container_engine(Command command) {
  const auto is_installed = [&](const char* engine) {
    command.arguments = {engine};
    return find_executable(command).has_value();
  };
  return is_installed("podman") && !is_installed("docker") ? "podman" : "docker";
}

std::vector<ContainerDescription> describe_containers(const ContainerQuery& query) {
  Command command = query.command;
  if (command.arguments.empty()) {
    command.arguments = {container_engine(command), "container", "inspect", query.name};
  }
  CommandResult result;
  try {
    result = capture_command(command, {});
  } catch (const std::system_error& error) {
    throw ContainerUnknown("the command that describes its container cannot be run", error.what());
  }
  // For a container that does not exist, both engines print an empty list and fail.
  if (!result.succeeded() && !result.output.starts_with("[]")) {
    throw ContainerUnknown("the command that describes its container " + result.describe());
  }
  std::vector<ContainerDescription> containers = read_containers(result.output, query.name);
  for (ContainerDescription& container : containers) {
    for (const auto& [inside, here] : query.mounts) {
      container.mounts[mount_point(inside)] = here;
    }
  }
  return containers;
}

bool container_gave_up(const ContainerQuery& query, std::chrono::system_clock::time_point since) {
  try {
    const std::vector<ContainerDescription> containers = describe_containers(query);
    return !containers.empty() &&
           std::ranges::all_of(containers, [&](const ContainerDescription& container) {
             return !container.running && container.started > since;
           });
  } catch (const ContainerUnknown&) {
    return false;
  }
}

}  // namespace qualify::host
