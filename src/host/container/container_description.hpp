// What `docker inspect`, `podman inspect` and `kubectl get pods -o json` say, in one form.
#pragma once

#include <optional>
#include <set>
#include <stdexcept>
#include <vector>

#include "identity/process_view.hpp"
#include "identity/survey.hpp"
#include "qualify/base/basics.hpp"
#include "qualify/host/observe.hpp"

namespace qualify::host {

// Stands for the image's own program, where a pod has no command.
inline constexpr const char* unknown_entrypoint = "entrypoint";

struct ContainerDescription {
  std::string id;
  std::string image_sha256;
  bool running = false;
  WallTime started;
  std::vector<std::string> words;  // the program and its arguments
  std::string folder;
  Environment environment;
  bool has_unseen_variables = false;
  Mounts mounts;
  std::optional<std::set<std::string>> published_ports;  // absent where any port may be its own
  std::string node;                                      // of a pod
};

// what() is public, and `detail` is not.
class ContainerUnknown : public std::runtime_error {
 public:
  explicit ContainerUnknown(const std::string& reason, std::string private_detail = "")
      : std::runtime_error(reason), detail(std::move(private_detail)) {}
  std::string detail;
};

// One for each container or pod that is listed. Throws ContainerUnknown.
std::vector<ContainerDescription> describe_containers(const ContainerQuery& query);

// The server in a container. Adds to the survey whatever launches it. `processes` are the
// container's, where this host sees them.
ProcessView view_container(const ContainerDescription& container,
                           const std::vector<ProcessId>& processes, Survey& survey);

struct ContainerSurvey {
  Survey survey;                     // not yet hashed
  std::vector<ProcessId> processes;  // those of its processes that are on this host
  bool elsewhere = false;            // it runs on another node
};

// The image, arguments, environment and mounted files of `request.container`.
ContainerSurvey survey_container(const ObserveRequest& request);

}  // namespace qualify::host
