#include "restore.hpp"

#include <fmt/format.h>

#include <thread>

#include "qualify/evidence/causes.hpp"
#include "qualify/protocol/shell.hpp"
#include "run_step.hpp"

namespace qualify::runner {
namespace {

// A start can fail just because the candidate's memory or port is not yet free. Each try is in the
// journal.
constexpr int start_tries = 3;
constexpr std::chrono::seconds pause_between_starts{1};

bool start_again(Stage& stage, Server& incumbent) {
  stage.progress.begin("Starting incumbent again");
  for (int tries = 1;; ++tries) {
    try {
      incumbent.launcher().restart();
      return true;
    } catch (const TrialFailure& failure) {
      stage.progress.warn(failure.what());
      if (tries == start_tries || failure.record.cause == evidence::cause::ready_timeout) {
        return false;
      }
    }
    std::this_thread::sleep_for(tries * pause_between_starts);
  }
}

bool bring_back(Stage& stage, Server& incumbent, evidence::StateObserved& state) {
  state.stop_pending = incumbent.launcher().lingers();
  if (!incumbent.connection().ready()) {
    state.stop_pending = false;
    return !incumbent.access().start.empty() && start_again(stage, incumbent);
  }
  // What answers on a shared port may be a candidate that could not be stopped.
  if (!state.stop_pending && stage.undo.changes.size() == 1) {
    stage.undo.changes.erase(incumbent.profile().name);
  }
  return true;
}

}  // namespace

bool restore(Stage& stage, Server& incumbent, bool check) {
  const campaign::Campaign& campaign = stage.plan.campaign;
  evidence::StateObserved state{incumbent.profile().name, evidence::moment::restored};
  stage.attempt([&] { state.ready = bring_back(stage, incumbent, state); });
  if (state.ready && check) {
    stage.attempt([&] {
      incumbent.observe_identity(evidence::moment::restored);
      run_step(stage, *campaign.restored, {&incumbent});
      state.requests_in_progress =
          incumbent.drain(incumbent.launcher().ever_stopped() ? campaign.drain_timeout : 0);
      state.ready = incumbent.connection().ready();
    });
  }
  stage.recorder.record(state);
  return state.ready;
}

std::string advice_on(const Stage& stage, Server& incumbent, bool down) {
  const campaign::Access& access = incumbent.access();
  std::string advice = fmt::format("THE INCUMBENT IS {} at {}.", down ? "DOWN" : "NOT AS IT WAS",
                                   incumbent.connection().url().api);
  if (access.start.empty()) {
    return advice + " The campaign has no command that starts it.";
  }
  advice += fmt::format(" To {} it:\n  cd {}\n", down ? "start" : "restart",
                        protocol::shell_line({stage.loaded.folder.string()}));
  for (const campaign::Profile& other : stage.loaded.campaign.profiles) {
    if (!other.needs_restoration() && other.launch == campaign::Launch::service &&
        stage.undo.changes.contains(other.name)) {
      advice += fmt::format("  {}  # {} is still running\n",
                            protocol::shell_line(stage.loaded.access(other).stop), other.name);
    }
  }
  std::vector<std::string> setting;
  for (const auto& [name, value] : access.environment) {
    setting.push_back(name);
  }
  if (!down && !access.stop.empty()) {
    advice += fmt::format("  {}\n", protocol::shell_line(access.stop));
  }
  advice += fmt::format("  {}\n", protocol::shell_line(access.start));
  if (!setting.empty()) {
    advice += fmt::format("with {} set as in the campaign.\n", fmt::join(setting, ", "));
  }
  return advice + fmt::format("Its log is {}", incumbent.launcher().log().string());
}

}  // namespace qualify::runner
