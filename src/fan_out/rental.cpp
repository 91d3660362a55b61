#include "rental.hpp"

#include <nlohmann/json.hpp>
#include <thread>

#include "qualify/base/basics.hpp"
#include "qualify/base/file.hpp"
#include "qualify/base/text.hpp"

namespace qualify::fan_out {
namespace {

fs::path rental_log(const State& state, const campaign::Target& target) {
  return private_file(state.folder, target.name + ".rental.log");
}

// Anything that is neither a count nor an array counts by its lines, so that output which is not
// understood never passes for no instances.
std::uint64_t instances_in(const std::string& listing) {
  const auto json = Json::parse(listing, nullptr, false);
  if (json.is_number_unsigned() || json.is_array()) {
    return json.is_array() ? json.size() : json.get<std::uint64_t>();
  }
  return std::ranges::count_if(split(listing, '\n'),
                               [](const std::string& line) { return !trimmed(line).empty(); });
}

}  // namespace

// A folder that has been removed since is no reason to leave a machine running.
host::Command command_for(const State& state, const campaign::Target& target,
                          std::vector<std::string> arguments) {
  std::error_code absent;
  const fs::path log = rental_log(state, target);
  return {.arguments = std::move(arguments),
          .folder = exists(state.campaign_folder(), absent) ? state.campaign_folder() : "/",
          .environment = {{"QUALIFY_TARGET", target.name}, {"QUALIFY_FAN_OUT", state.label}},
          .log = exists(log.parent_path(), absent) ? log : ""};
}

std::string acquire(State& state, const campaign::Target& target,
                    const std::function<bool()>& give_up) {
  host::Command command = command_for(state, target, target.acquire);
  command.tree_tag = state.acquiring[target.name] = host::new_tree_tag();
  state.rented.insert(target.name);
  state.save();
  try {
    const host::CommandResult result =
        host::run_command(command, {host::to_duration(target.acquire_timeout), give_up});
    state.acquiring.erase(target.name);
    return result.succeeded() ? "" : "acquire " + result.describe();
  } catch (const std::system_error& error) {
    return "acquire could not be executed: " + error.code().message();
  }
}

void release(State& state, const campaign::Target& target, runner::Progress& progress) noexcept {
  if (!state.rented.contains(target.name) || state.released.contains(target.name)) {
    return;
  }
  progress.begin("Releasing " + target.name);
  progress.or_warn([&] {
    // One that outlived a killed fan-out could rent a machine after it had been shown to be gone.
    if (const auto tag = state.acquiring.extract(target.name)) {
      host::end_tree(tag.mapped(), std::chrono::seconds(2));
    }
    const host::CommandResult result = host::run_command(
        command_for(state, target, target.release), {host::to_duration(target.teardown_timeout)});
    if (result.succeeded()) {
      state.released.insert(target.name);
    } else {
      progress.warn(fmt::format("the release of {} {}; see {}", target.name, result.describe(),
                                rental_log(state, target).string()));
    }
  });
}

compare::Rental await_release(const State& state, const campaign::Target& target,
                              runner::Progress& progress) noexcept {
  compare::Rental rental{target.name, state.released.contains(target.name)};
  const std::chrono::milliseconds limit = host::to_duration(target.teardown_timeout);
  const Clock::time_point deadline = Clock::now() + limit;
  progress.begin("Listing the instances of " + target.name);
  progress.or_warn([&] {
    host::CommandResult listed;
    for (std::chrono::milliseconds pause(0); rental.active != 0U && Clock::now() + pause < deadline;
         pause = std::min(2 * pause + std::chrono::milliseconds(100), limit / 20)) {
      std::this_thread::sleep_for(pause);
      listed = host::capture_command(command_for(state, target, target.list), {limit});
      rental.active =
          listed.succeeded() ? std::optional(instances_in(listed.output)) : std::nullopt;
      progress.advance(0, 0);
    }
    write_file(private_file(state.folder, target.name + ".list"), listed.output);
  });
  return rental;
}

}  // namespace qualify::fan_out
