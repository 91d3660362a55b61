#pragma once

#include <string>

#include "server.hpp"

namespace qualify::runner {

// Brings the incumbent back if need be, and with `check` records what the gate needs to judge
// whether it is as it was. Returns whether it is serving. Throws nothing.
bool restore(Stage& stage, Server& incumbent, bool check);

// For the operator: what is wrong, and which command to run.
std::string advice_on(const Stage& stage, Server& incumbent, bool down);

}  // namespace qualify::runner
