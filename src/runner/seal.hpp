#pragma once

#include <optional>

#include "qualify/gate/decision.hpp"
#include "recorder.hpp"

namespace qualify::runner {

// Ends the journal, decides as `gate` does, from the files, and seals the decision with them. Gives
// nothing, and says why, if the evidence cannot be written or read back.
std::optional<gate::Decision> decide_and_seal(Recorder& recorder, int signal, Progress& progress);

}  // namespace qualify::runner
