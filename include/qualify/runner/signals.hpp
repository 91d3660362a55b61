// A signal only sets a flag, which the trial looks at between actions. Restoration never looks, so
// a second Ctrl-C cannot cut it short.
#pragma once

#include <stdexcept>

namespace qualify::runner {

class Interrupted : public std::runtime_error {
 public:
  Interrupted() : std::runtime_error("interrupted") {}
};

void catch_signals();

// The first signal that arrived, or 0.
int caught_signal();

}  // namespace qualify::runner
