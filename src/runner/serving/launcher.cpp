#include "launcher.hpp"

#include <boost/algorithm/string/replace.hpp>
#include <system_error>

#include "qualify/base/errors.hpp"
#include "qualify/base/text.hpp"
#include "qualify/bundle/records.hpp"
#include "qualify/runner/inherit.hpp"
#include "qualify/runner/places.hpp"

namespace qualify::runner {
namespace {

namespace cause = bundle::cause;
using campaign::Launch;

// CI may clear the campaign's folder under a run that it has killed. A command's relative paths
// must then find nothing.
fs::path working_folder(const fs::path& campaign_folder) {
  std::error_code ignored;
  if (exists(campaign_folder, ignored)) {
    return campaign_folder;
  }
  fs::path empty = state_folder() / "in-place-of-a-campaign-folder";
  create_directories(empty, ignored);
  return empty;
}

// `systemctl start` succeeds once a simple service has been forked, whatever becomes of it.
bool unit_has_failed(host::Command start) {
  std::vector<std::string>& words = start.arguments;
  words.erase(words.begin(), std::ranges::find(words, "systemctl", [](const std::string& word) {
                return fs::path(word).filename().string();
              }));
  const auto verb = std::ranges::find_if(
      words, [](const std::string& word) { return is_listed(word, "start restart"); });
  if (verb == words.end() || has(words, "--no-block")) {
    return false;
  }
  *verb = "is-failed";
  start.log.clear();
  return host::find_executable(start) && host::run_command(start, {inquiry_limit}).succeeded();
}

}  // namespace

Launcher::Launcher(RunContext& context, const campaign::Profile& profile,
                   const campaign::Access& access, Connection& connection)
    : context_(context),
      profile_(profile),
      access_(access),
      connection_(connection),
      log_(state_folder() / "logs" /
           fmt::format("{}-{}.log", context.plan.run.nonce, profile.name)) {}

host::Endpoint Launcher::endpoint() const {
  return {connection_.url().host, connection_.url().port};
}

host::Command Launcher::command_of(std::vector<std::string> arguments) const {
  return ready_to_run(
      {std::move(arguments), working_folder(context_.loaded.folder), access_.environment});
}

host::Command Launcher::ready_to_run(host::Command command) const {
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

bool Launcher::shares_the_incumbents_place() const {
  const campaign::Profile* incumbent = context_.loaded.campaign.profile(campaign::incumbent_name);
  if (incumbent == nullptr || profile_.role == campaign::Role::incumbent) {
    return false;
  }
  return profile_.launch != Launch::attached &&
         client::is_one_address(access_.url, context_.loaded.access(*incumbent).url);
}

void Launcher::expect_weights(const host::FrozenFiles& frozen) {
  weight_bytes_ = 0;
  for (const bundle::FileIdentity& file : frozen.weights.empty() ? frozen.files : frozen.weights) {
    weight_bytes_ += file.bytes;
  }
}

host::Command Launcher::command() const {
  if (!access_.inherits) {
    return {access_.command, working_folder(context_.loaded.folder), access_.environment};
  }
  try {
    if (!context_.incumbents_process) {
      context_.incumbents_process =
          running_incumbent(context_.loaded.data[campaign::incumbent_name]["url"].text());
    }
    return inherited_command(*context_.incumbents_process, access_);
  } catch (const InputError& error) {
    throw TrialFailure({campaign::incumbent_name, cause::not_serving, "cannot be inherited from"},
                       error.what());
  }
}

void Launcher::journalled(const Change& change, const std::function<void()>& make) {
  context_.intend(profile_.name, change.verb);
  // Stopping the incumbent and starting any other profile are the changes that must be undone.
  const bool undoes = profile_.needs_restoration() == (change.verb == "start");
  if (!undoes || profile_.needs_restoration()) {
    context_.undo.changes[profile_.name] = change;
    context_.save_undo();
  }
  tree_tag_ = change.tree_tag;
  const std::int64_t began_ms = context_.recorder.now_ms();
  try {
    make();
  } catch (const TrialFailure&) {
    context_.recorder.record(bundle::ChangeEnded{profile_.name, change.verb, false});
    throw;
  }
  if (undoes) {
    context_.undo.changes.erase(profile_.name);
  } else {
    context_.undo.changes[profile_.name].finished = true;
  }
  context_.save_undo();
  context_.recorder.record(
      bundle::ChangeEnded{profile_.name, change.verb, true,
                          static_cast<double>(context_.recorder.now_ms() - began_ms) / 1000});
}

std::string Launcher::read_log() const {
  // An engine may log all its arguments.
  std::vector<std::string> secrets = connection_.private_text().secrets;
  append(secrets, host::secrets_of({access_.command, {}, access_.environment}));
  if (context_.incumbents_process) {
    append(secrets, host::secrets_of(context_.incumbents_process->command));
  }
  return read_server_log(log_, secrets);
}

// A service manager or a container engine keeps the server's output to itself.
void Launcher::fetch_service_log() const {
  host::Command fetch = command_of(access_.log_command);
  const std::string since = std::to_string(std::chrono::system_clock::to_time_t(launched_));
  for (std::string& argument : fetch.arguments) {
    boost::replace_all(argument, "{since}", since);
  }
  if (fetch.arguments.empty() && !access_.container.empty() && access_.identity_command.empty()) {
    fetch.arguments = {host::container_engine(fetch), "logs", "--since", since, access_.container};
  }
  try {
    if (!fetch.arguments.empty()) {
      host::run_command(fetch, {inquiry_limit});
    }
  } catch (const std::system_error& error) {
    context_.progress.warn(error.what());
  }
}

// For a start command that has succeeded, and has left the server to its manager.
void Launcher::require_not_given_up() const {
  if (access_.is_contained() && host::container_gave_up(*container(), launched_)) {
    throw TrialFailure(
        {profile_.name, cause::start_failed, "did not start: its container has exited"});
  }
  if (connection_.url().loopback && unit_has_failed(command_of(access_.start))) {
    throw TrialFailure({profile_.name, cause::start_failed, "did not start: its unit has failed"});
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
  host::Command command = child ? ready_to_run(this->command()) : command_of(access_.start);
  command.tree_tag = tree_tag_;
  if (profile_.needs_restoration()) {
    command.conditions = context_.undo.conditions;
  } else if (context_.steering.conditions) {
    command.conditions = context_.steering.conditions;
  }
  try {
    process_ = std::make_unique<host::DetachedProcess>(command);
  } catch (const std::system_error& error) {
    throw TrialFailure(
        {profile_.name, cause::start_failed, "could not be executed: " + error.code().message()},
        error.what());
  }
  came_up_ = context_.wait_until(profile_.limits.ready, [&] {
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
    if (status) {
      require_not_given_up();
    }
    return false;
  });
  if (!came_up_) {
    context_.progress.warn(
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
  Startup startup(context_, profile_, command(), weight_bytes_);
  startup.require_room();
  started_at_ = host::boot_ticks_now();
  const auto conclude = [&] {
    fetch_service_log();
    return startup.conclude(read_log());
  };
  try {
    journalled({"start", host::new_tree_tag()}, [&] { spawn_and_wait(); });
  } catch (const TrialFailure& failure) {
    bundle::FailureObserved record = failure.record;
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

// By then it may quote the user's own prompts, and standard error often ends up in a CI log.
std::string Launcher::log_after_probes() const {
  return std::ranges::any_of(context_.plan.campaign.steps, &campaign::Step::has_users_text)
             ? "\nits log is under private/ in the bundle"
             : last_lines(read_log());
}

void Launcher::throw_if_crashed(bool last_request_lost) const {
  constexpr double seconds_to_die = 5;
  if (profile_.launch != Launch::child || !started_) {
    return;
  }
  if (last_request_lost && !connection_.ready()) {
    context_.wait_until(seconds_to_die, [&] { return process_->poll().has_value(); });
  }
  if (const std::optional<host::ExitStatus> status = process_->poll()) {
    throw TrialFailure(
        {profile_.name, cause::crashed, fmt::format("{} while it was probed", status->describe())},
        log_after_probes());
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
  if (!fs::exists(log_, ignored)) {
    return;
  }
  context_.recorder.write_private(context_.recorder.own_name("logs/" + profile_.name + ".log"),
                                  read_log());
  if (!profile_.needs_restoration() && !context_.undo.switched &&
      !context_.recorder.lost_evidence()) {
    fs::remove(log_, ignored);
  }
}

}  // namespace qualify::runner
