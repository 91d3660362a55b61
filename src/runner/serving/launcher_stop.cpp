// The half of Launcher that stops a server, and makes sure that it has gone.
#include <fmt/core.h>

#include <algorithm>

#include "launcher.hpp"
#include "qualify/bundle/records.hpp"

namespace qualify::runner {

using campaign::Launch;
namespace cause = bundle::cause;

bool Launcher::is_gone(const std::vector<host::ProcessId>& processes) {
  return std::ranges::none_of(processes, host::is_running) && !connection_.ready();
}

bool Launcher::lingers() {
  if (!lingering_) {
    return false;
  }
  // A stop that reported failure may have taken effect all the same, so it has as long as any.
  constexpr double least_patience = 10;
  const double patience =
      stop_refused_ ? profile_.limits.stop : std::max(profile_.limits.stop, least_patience);
  context_.progress.begin("Waiting to see whether " + profile_.name + " ends after all");
  if (context_.outwait(patience, [&] { return is_gone(*lingering_); })) {
    return false;
  }
  return !stop_seems_refused();
}

bool Launcher::stop_seems_refused() const {
  return stop_refused_ && host::tree_members(tree_tag_).empty();
}

// With no process to watch, silence proves nothing: a server that is loading is silent too.
bool Launcher::never_came_up() const {
  const std::optional<host::ExitStatus> start = process_ ? process_->poll() : std::nullopt;
  return (!process_ || (start && !start->succeeded())) &&
         host::find_port_owner(endpoint()).state == host::PortOwner::State::closed;
}

void Launcher::stop_service(const std::vector<host::ProcessId>& serving) {
  const std::vector<host::ProcessId> processes = host::with_descendants(serving);
  host::Command command = command_of(access_.stop);
  command.tree_tag = tree_tag_;
  const auto began = std::chrono::steady_clock::now();
  const host::CommandResult result =
      host::run_command(command, {host::to_duration(profile_.limits.stop)});
  // One that fails only after a wait has most likely sent its signal, and tired of waiting.
  const bool ended_at_once = std::chrono::steady_clock::now() - began < std::chrono::seconds(5);
  // After a reboot, what answers at the incumbent's address is likely the incumbent. Its identity
  // will tell.
  if (result.succeeded() && !context_.undo.of_this_boot() && shares_the_incumbents_place()) {
    return;
  }
  // The port closes before the memory is free, so the processes themselves must be gone. This wait
  // ignores signals: a server that is still on its way down cannot be started again.
  const auto gone = [&] {
    return is_gone(processes) && (result.succeeded() || !serving.empty() || never_came_up());
  };
  constexpr double seconds_after_failure = 2;
  if (!context_.outwait(result.succeeded() ? profile_.limits.stop : seconds_after_failure, gone)) {
    lingering_ = processes;
    stop_refused_ = !result.succeeded() && ended_at_once &&
                    result.ending == host::CommandResult::Ending::exited;
    throw TrialFailure(
        {profile_.name, cause::stop_failed,
         result.succeeded()
             ? fmt::format("was still running {} s after its stop command", profile_.limits.stop)
             : fmt::format("may still be running: its stop command {}", result.describe())},
        log_after_probes());
  }
}

void Launcher::stop(const std::vector<host::ProcessId>& serving) {
  const auto end_tree = [&] {
    const auto grace = host::to_duration(profile_.limits.stop);
    if (!started_tag_.empty() &&
        !(process_ ? process_->end(grace) : host::end_tree(started_tag_, grace)).empty()) {
      throw TrialFailure(
          {profile_.name, cause::stop_failed, "left processes that cannot be ended"});
    }
  };
  journalled({"stop", host::new_tree_tag(), serving}, [&] {
    started_ = false;
    ever_stopped_ = true;
    if (profile_.launch == Launch::child) {
      end_tree();
      return;
    }
    const bool was_starting = process_ && !came_up_ && !process_->poll();
    try {
      stop_service(serving);
    } catch (const std::exception&) {
      // It may hold the port or the memory that the incumbent needs.
      end_tree();
      throw;
    }
    if (process_ && !process_->poll()) {
      end_tree();
    }
    // That start may have taken effect after the stop. If it did not, this one may well fail.
    if (was_starting) {
      host::run_command(command_of(access_.stop), {host::to_duration(profile_.limits.stop)});
    }
  });
}

void Launcher::take_over() {
  const auto found = context_.undo.changes.find(profile_.name);
  if (found == context_.undo.changes.end()) {
    return;
  }
  const Change change = found->second;
  const bool same_boot = context_.undo.of_this_boot();
  const auto command_is_over = [&] {
    return !same_boot || host::tree_members(change.tree_tag).empty();
  };
  if (!profile_.needs_restoration()) {
    // After a reboot a child is gone, and a service may have been started again.
    started_ = same_boot || profile_.launch == Launch::service;
    started_tag_ = same_boot ? change.tree_tag : "";
    if (!started_) {
      context_.undo.changes.erase(found);
    } else if (same_boot && profile_.launch == Launch::service) {
      host::end_tree(change.tree_tag, host::to_duration(profile_.limits.stop));
    }
  } else if (change.verb == "start") {
    took_over_start_ = same_boot && !context_.undo.ended;
    // A second start beside one that is still loading could run both out of memory.
    context_.outwait(profile_.limits.ready,
                     [&] { return connection_.ready() || command_is_over(); });
  } else if (same_boot && !context_.undo.ended && !change.finished) {
    // The stop may or may not have begun. Seeing it through leaves no doubt.
    context_.outwait(profile_.limits.stop, command_is_over);
    if (change.serving.empty() || std::ranges::any_of(change.serving, host::is_running)) {
      stop(change.serving);
    }
  } else if (!change.finished && !command_is_over()) {
    lingering_ = change.serving;  // what its stop left behind is still at work
  }
}

}  // namespace qualify::runner
