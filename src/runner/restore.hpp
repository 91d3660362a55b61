#pragma once

#include <string>

#include "server.hpp"

namespace qualify::runner {

enum class Incumbent {
  serving,
  closed,    // serving, but still out of its router
  replaced,  // another of the run's profiles answers in its place
  down,
};

// Brings the incumbent back if need be, and records what the gate needs to judge whether it is as
// it was. Throws nothing.
Incumbent restore(Stage& stage, Server& incumbent);

// For the operator: what is wrong, and which command to run.
std::string advice_on(const Stage& stage, Server& incumbent, Incumbent found);

}  // namespace qualify::runner
