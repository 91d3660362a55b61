#include <memory>

#include "command.hpp"
#include "qualify/runner/run.hpp"
#include "terminal_progress.hpp"

namespace qualify::cli {

std::function<int()> restore_command(const Arguments& arguments) {
  struct Given {
    std::string bundle;
    bool here = false;
    bool guard = false;
  };
  const auto given = std::make_shared<Given>();
  arguments.required("BUNDLE", given->bundle, "The folder of a run that was killed");
  arguments.flag("--here", given->here, "This is the run's machine, although its name has changed");
  arguments.flag("--guard", given->guard, "Wait for the run to end first, as its guardian does");

  return [given] {
    if (given->guard) {
      runner::outlive_run(given->bundle);
    }
    TerminalProgress progress;
    const runner::Recovery recovery = runner::recover(given->bundle, progress, given->here);
    progress.finish();
    if (!recovery.outcome.empty() && recovery.call_for_help.empty()) {
      print_result(recovery.outcome + ".\n");
    }
    if (!recovery.call_for_help.empty()) {
      print_message(recovery.call_for_help);
      return incumbent_not_back;
    }
    print_message(recovery.was_needed ? "Nothing is left to restore."
                                      : "That run has left nothing to restore.");
    return success;
  };
}

}  // namespace qualify::cli
