// A server in a container. Its port belongs to a proxy and its processes to another user, so what
// it is has to be asked of Docker, Podman or Kubernetes.
#pragma once

#include <chrono>
#include <map>
#include <string>
#include <vector>

#include "qualify/host/process.hpp"

namespace qualify::host {

struct ContainerQuery {
  std::string name;
  // Prints the container or its pods as JSON. With no arguments, the engine is asked for `name`.
  Command command;
  std::map<std::string, std::string> mounts;  // where this host sees a path of the container
};

// "docker", or "podman" where only that is on the command's PATH.
std::string container_engine(Command command);

// Whether the container was started after `since`, and has ended again.
bool container_gave_up(const ContainerQuery& query, std::chrono::system_clock::time_point since);

}  // namespace qualify::host
