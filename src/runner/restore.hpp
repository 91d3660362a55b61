#pragma once

#include <filesystem>
#include <string>

#include "server.hpp"

namespace qualify::runner {

// Brings the incumbent back if need be, and records what the gate needs to judge whether it is as
// it was. Returns whether it is serving. Throws nothing.
bool restore(Stage& stage, Server& incumbent);

// For the operator: what is wrong, and which command to run.
std::string advice_on(Server& incumbent, bool down, const std::filesystem::path& folder);

}  // namespace qualify::runner
