#include "restore.hpp"

#include <fmt/format.h>

#include <thread>

#include "qualify/evidence/causes.hpp"
#include "qualify/protocol/shell.hpp"
#include "reclaim.hpp"
#include "router.hpp"
#include "run_step.hpp"
#include "snapshots.hpp"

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

// Users are let in only after this, so that it finds the server as the trial has left it.
void check_incumbent(Stage& stage, Server& incumbent, evidence::StateObserved& state) {
  const campaign::Campaign& campaign = stage.plan.campaign;
  incumbent.observe_identity(evidence::moment::restored);
  if (!stage.recorder.has_bundle()) {
    return;
  }
  const bool restarted = incumbent.launcher().ever_stopped();
  run_step(stage, *campaign.restored, {&incumbent});
  state.requests_in_progress = incumbent.drain(restarted ? campaign.drain_timeout : 0);
  state.ready = incumbent.connection().ready();
}

}  // namespace

Incumbent restore(Stage& stage, Server& incumbent) {
  const bool seen = stage.first_looks.contains(campaign::incumbent_name);
  evidence::StateObserved state{incumbent.profile().name, evidence::moment::restored};
  stage.attempt([&] { state.ready = bring_back(stage, incumbent, state); });
  if (state.ready && seen) {
    stage.attempt([&] { check_incumbent(stage, incumbent, state); });
  }
  const bool itself = state.ready && !incumbent.is_impostor();
  if (itself) {
    stage.attempt([&] { open_router(stage, incumbent); });
  }
  if (itself && seen && incumbent.launcher().ever_stopped() &&
      !stage.attempt([&] { reclaim_page_cache(stage, incumbent); })) {
    state.ready = incumbent.connection().ready();
  }
  if (state.ready && stage.recorder.has_bundle()) {
    const double patience = itself ? stage.plan.campaign.snapshot.settle_timeout : 0;
    stage.attempt([&] { take_last_snapshot(stage, incumbent, patience); });
  }
  stage.recorder.record(state);
  if (!state.ready) {
    return Incumbent::down;
  }
  if (!itself) {
    return Incumbent::replaced;
  }
  return stage.undo.close_tag.empty() ? Incumbent::serving : Incumbent::closed;
}

std::string advice_on(const Stage& stage, Server& incumbent, Incumbent found) {
  const campaign::Access& access = incumbent.access();
  const std::string folder = protocol::shell_line({stage.loaded.folder.string()});
  const std::string& url = incumbent.connection().url().api;
  if (found == Incumbent::closed) {
    return fmt::format(
        "THE INCUMBENT IS OUT OF ITS ROUTER, though it serves at {}. To put it back:\n  cd {}\n  "
        "{}",
        url, folder, protocol::shell_line(access.open));
  }
  const bool down = found == Incumbent::down;
  std::string advice =
      fmt::format("THE INCUMBENT IS {} at {}.", down ? "DOWN" : "NOT AS IT WAS", url);
  if (found == Incumbent::replaced) {
    advice +=
        " Another server answers in its place; make sure that its start brings up the "
        "incumbent, and not the candidate.";
  }
  if (access.start.empty()) {
    return advice + " The campaign has no command that starts it.";
  }
  advice += fmt::format(" To {} it:\n  cd {}\n", down ? "start" : "restart", folder);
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
  if (!stage.undo.close_tag.empty()) {
    advice += fmt::format("  {}  # it is out of its router\n", protocol::shell_line(access.open));
  }
  if (!setting.empty()) {
    advice += fmt::format("with {} set as in the campaign.\n", fmt::join(setting, ", "));
  }
  return advice + fmt::format("Its log is {}", incumbent.launcher().log().string());
}

}  // namespace qualify::runner
