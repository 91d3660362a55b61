#include "launcher.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <boost/algorithm/string/replace.hpp>
#include <system_error>

#include "qualify/evidence/causes.hpp"
#include "qualify/runner/places.hpp"
#include "server_log.hpp"
#include "startup.hpp"

namespace qualify::runner {
namespace {

namespace cause = evidence::cause;
using campaign::Launch;

}  // namespace

Launcher::Launcher(Stage& stage, const campaign::Profile& profile, const campaign::Access& access,
                   Connection& connection)
    : stage_(stage),
      profile_(profile),
      access_(access),
      connection_(connection),
      log_(state_folder() / "logs" / fmt::format("{}-{}.log", stage.plan.run.nonce, profile.name)) {
}

host::Endpoint Launcher::endpoint() const {
  return {connection_.url().host, static_cast<std::uint16_t>(connection_.url().port)};
}

host::Command Launcher::command_of(std::vector<std::string> arguments) const {
  host::Command command{std::move(arguments), stage_.loaded.folder, access_.environment};
  const std::string port = std::to_string(connection_.url().port);
  for (std::string& argument : command.arguments) {
    boost::replace_all(argument, campaign::port_placeholder, port);
  }
  for (auto& [name, value] : command.environment) {
    boost::replace_all(value, campaign::port_placeholder, port);
  }
  // A log that cannot be written must not keep a server from starting.
  command.log = create_log(log_) ? log_ : "";
  return command;
}

std::optional<host::ContainerQuery> Launcher::container() const {
  if (!access_.is_contained()) {
    return std::nullopt;
  }
  return host::ContainerQuery{access_.container, command_of(access_.identity_command),
                              access_.mounts};
}

void Launcher::expect_weights(const host::FrozenFiles& frozen) {
  weight_bytes_ = 0;
  for (const evidence::FileIdentity& file :
       frozen.weights.empty() ? frozen.files : frozen.weights) {
    weight_bytes_ += file.bytes;
  }
}

host::Command Launcher::command() const {
  return {access_.command, stage_.loaded.folder, access_.environment};
}

void Launcher::journalled(const Change& change, const std::function<void()>& make) {
  stage_.recorder.record_durably(evidence::ChangeIntended{profile_.name, change.verb});
  // Stopping the incumbent and starting any other profile are the changes that must be undone.
  const bool undoes = profile_.needs_restoration() == (change.verb == "start");
  if (!undoes || profile_.needs_restoration()) {
    stage_.undo.changes[profile_.name] = change;
    stage_.save_undo();
  }
  tree_tag_ = change.tree_tag;
  try {
    make();
  } catch (const TrialFailure&) {
    stage_.recorder.record(evidence::ChangeEnded{profile_.name, change.verb, false});
    throw;
  }
  if (undoes) {
    stage_.undo.changes.erase(profile_.name);
    stage_.save_undo();
  }
  stage_.recorder.record(evidence::ChangeEnded{profile_.name, change.verb, true});
}

std::string Launcher::read_log() const {
  return read_server_log(log_, connection_.private_text().secrets);
}

// A service manager or a container engine keeps the server's output to itself.
void Launcher::fetch_service_log() const {
  host::Command fetch = command_of(access_.log_command);
  if (fetch.arguments.empty() && !access_.container.empty() && access_.identity_command.empty()) {
    fetch.arguments = {host::container_engine(fetch), "logs", "--since",
                       std::to_string(std::chrono::system_clock::to_time_t(launched_)),
                       access_.container};
  }
  if (!fetch.arguments.empty() && host::find_executable(fetch)) {
    host::run_command(fetch, {inquiry_limit});
  }
}

void Launcher::spawn_and_wait() {
  const bool child = profile_.launch == Launch::child;
  const auto fail = [&](std::string message) {
    throw TrialFailure({profile_.name, cause::start_failed, std::move(message)});
  };
  started_ = true;
  started_tag_ = tree_tag_;
  launched_ = std::chrono::system_clock::now();
  host::Command command = command_of(child ? access_.command : access_.start);
  command.tree_tag = tree_tag_;
  try {
    process_ = std::make_unique<host::DetachedProcess>(command);
  } catch (const std::system_error& error) {
    throw TrialFailure(
        {profile_.name, cause::start_failed, "could not be executed: " + error.code().message()},
        error.what());
  }
  const bool ready = stage_.wait_until(profile_.limits.ready, [&] {
    // A service's `start` may return at once. A `command` is the server itself.
    const std::optional<host::ExitStatus> status = process_->poll();
    const bool gave_up = status && (child || !status->succeeded());
    if ((!gave_up || !child) && connection_.ready()) {
      return true;
    }
    if (gave_up) {
      fail(fmt::format("did not start: its command {}", status->describe()));
    }
    if (connection_.key_refused()) {
      fail("refuses the requests as unauthorised; check api_key_env");
    }
    if (status && access_.is_contained() && host::container_gave_up(*container(), launched_)) {
      fail("did not start: its container has exited");
    }
    return false;
  });
  if (!ready) {
    stage_.progress.warn(
        fmt::format("{}: {}", connection_.url().api, connection_.unready_because()));
    throw TrialFailure(
        {profile_.name, cause::ready_timeout,
         fmt::format("was not ready within its ready_timeout of {} s", profile_.limits.ready)});
  }
}

void Launcher::start() {
  if (access_.url.empty()) {
    connection_.aim_at(fmt::format("http://127.0.0.1:{}/v1", host::free_loopback_port()));
  }
  // A service may sit behind a proxy that always listens, so there only an answer counts.
  using State = host::PortOwner::State;
  const State port = host::find_port_owner(endpoint()).state;
  const bool listening = port == State::found || port == State::hidden;
  if (port != State::closed &&
      ((listening && profile_.launch == Launch::child) || connection_.ready())) {
    throw TrialFailure({profile_.name, cause::port_taken,
                        "was not started, because another server already holds its port"},
                       fmt::format("stop whatever serves {}", connection_.url().root));
  }
  Startup startup(stage_, profile_, command(), weight_bytes_);
  startup.require_room();
  started_at_ = host::boot_ticks_now();
  const auto conclude = [&] {
    fetch_service_log();
    return startup.conclude(read_log());
  };
  try {
    journalled({"start", host::new_tree_tag()}, [&] { spawn_and_wait(); });
  } catch (const TrialFailure& failure) {
    evidence::FailureObserved record = failure.record;
    if (const auto found = conclude()) {
      record.cause = name_of(*found);
      record.message += fmt::format(": {}", describe(*found));
    }
    throw TrialFailure(record, failure.detail + last_lines(read_log()));
  }
  conclude();
}

void Launcher::restart() {
  try {
    journalled({"start", host::new_tree_tag()}, [&] { spawn_and_wait(); });
  } catch (const TrialFailure& failure) {
    fetch_service_log();
    throw TrialFailure(failure.record, failure.detail + last_lines(read_log()));
  }
}

bool Launcher::is_gone(const std::vector<host::ProcessId>& processes) {
  return std::ranges::none_of(processes, host::is_running) && !connection_.ready();
}

bool Launcher::lingers() {
  constexpr double least_patience = 10;
  return lingering_ && !stage_.outwait(std::max(profile_.limits.stop, least_patience),
                                       [&] { return is_gone(*lingering_); });
}

void Launcher::stop_service(const std::vector<host::ProcessId>& serving) {
  const std::vector<host::ProcessId> processes = host::with_descendants(serving);
  host::Command command = command_of(access_.stop);
  command.tree_tag = tree_tag_;
  const host::RunResult result = host::run_command(command, {to_duration(profile_.limits.stop)});
  // The port closes before the memory is free, so the processes themselves must be gone. This wait
  // ignores signals: a server that is still on its way down cannot be started again.
  const auto gone = [&] { return is_gone(processes); };
  constexpr double seconds_after_failure = 2;
  if (!stage_.outwait(result.succeeded() ? profile_.limits.stop : seconds_after_failure, gone)) {
    if (result.succeeded() || result.ending != host::RunResult::Ending::exited) {
      lingering_ = processes;
    }
    throw TrialFailure(
        {profile_.name, cause::stop_failed,
         result.succeeded()
             ? fmt::format("was still running {} s after its stop command", profile_.limits.stop)
             : fmt::format("is still running: its stop command {}", result.describe())},
        last_lines(read_log()));
  }
}

void Launcher::stop(const std::vector<host::ProcessId>& serving) {
  const auto end_tree = [&] {
    const auto grace = to_duration(profile_.limits.stop);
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
  });
}

void Launcher::take_over() {
  const auto found = stage_.undo.changes.find(profile_.name);
  if (found == stage_.undo.changes.end()) {
    return;
  }
  const Change change = found->second;
  const bool same_boot = stage_.undo.of_this_boot();
  const auto command_is_over = [&] {
    return !same_boot || host::tree_members(change.tree_tag).empty();
  };
  if (!profile_.needs_restoration()) {
    // After a reboot a child is gone, and a service may have been started again.
    started_ = same_boot || profile_.launch == Launch::service;
    started_tag_ = same_boot ? change.tree_tag : "";
    if (same_boot && profile_.launch == Launch::service) {
      host::end_tree(change.tree_tag, to_duration(profile_.limits.stop));
    }
  } else if (change.verb == "start") {
    // A second start beside one that is still loading could run both out of memory.
    stage_.outwait(profile_.limits.ready, [&] { return connection_.ready() || command_is_over(); });
  } else if (same_boot && !stage_.undo.ended) {
    // The stop may or may not have begun. Seeing it through leaves no doubt.
    stage_.outwait(profile_.limits.stop, command_is_over);
    if (change.serving.empty() || std::ranges::any_of(change.serving, host::is_running)) {
      stop(change.serving);
    }
  }
}

void Launcher::throw_if_crashed() const {
  if (profile_.launch != Launch::child || !started_) {
    return;
  }
  if (const std::optional<host::ExitStatus> status = process_->poll()) {
    throw TrialFailure(
        {profile_.name, cause::crashed, fmt::format("{} while it was probed", status->describe())},
        last_lines(read_log()));
  }
}

std::string Launcher::doubt_about(const host::PortOwner& owner) const {
  if (!started_at_ || owner.state != host::PortOwner::State::found) {
    return "";
  }
  if (profile_.launch == Launch::child && !owner.belongs_to_tree(process_->tree_tag())) {
    return "its port is held by a process that its command did not start";
  }
  return owner.started_since(*started_at_) ? ""
                                           : "its port is held by a process older than its start";
}

void Launcher::keep_log() {
  std::error_code ignored;
  if (!std::filesystem::exists(log_, ignored)) {
    return;
  }
  stage_.recorder.write_private(stage_.recorder.own_name("logs/" + profile_.name + ".log"),
                                read_log());
  if (!profile_.needs_restoration() && !stage_.recorder.lost_evidence()) {
    std::filesystem::remove(log_, ignored);
  }
}

}  // namespace qualify::runner
