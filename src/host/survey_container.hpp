#pragma once

#include "qualify/host/observe.hpp"
#include "survey.hpp"

namespace qualify::host {

struct ContainerSurvey {
  Survey survey;                     // not yet hashed
  std::vector<ProcessId> processes;  // those of its processes that are on this host
  bool elsewhere = false;            // it runs on another node
};

// The image, arguments, environment and mounted files of `request.container`.
ContainerSurvey survey_container(const ObserveRequest& request);

}  // namespace qualify::host
