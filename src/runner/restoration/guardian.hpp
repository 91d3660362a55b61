// A second qualify process, in a session of its own, that restores the incumbent and seals the
// bundle if this one is killed.
#pragma once

#include <optional>

#include "context.hpp"
#include "qualify/base/basics.hpp"
#include "qualify/host/process.hpp"

namespace qualify::runner {

class Guardian {
 public:
  // Saves the undo log and starts the process.
  explicit Guardian(const RunContext& context);
  Guardian(const Guardian&) = delete;
  Guardian& operator=(const Guardian&) = delete;
  // Dismisses it if the run has reached its end, and otherwise leaves it to do its work.
  ~Guardian();

 private:
  const Undo& undo_;
  fs::path log_;
  std::optional<host::DetachedProcess> process_;
};

}  // namespace qualify::runner
