// The private half of an observation. It is also how a later one, perhaps in another process,
// learns what the earlier one saw.
#pragma once

#include <string>

#include "qualify/host/port.hpp"
#include "survey.hpp"

namespace qualify::host {

std::string write_sidecar(const Survey& survey, const Endpoint& endpoint, bool with_gpus);

// The files and settings only. Both are empty for a text that is no sidecar.
Survey read_sidecar(const std::string& text);

}  // namespace qualify::host
