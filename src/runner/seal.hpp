#pragma once

#include <optional>

#include "qualify/gate/decision.hpp"
#include "recorder.hpp"

namespace qualify::runner {

struct Sealed {
  std::optional<gate::Decision> decision;
  bool can_be_resumed = false;
};

// Ends the journal, decides as `gate` does, from the files, and seals the decision with them. Gives
// no decision, and says why, if the evidence cannot be written or read back.
Sealed decide_and_seal(Recorder& recorder, int signal, Progress& progress);

}  // namespace qualify::runner
