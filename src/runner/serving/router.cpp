#include <fmt/core.h>

#include <system_error>
#include <thread>

#include "qualify/bundle/records.hpp"
#include "server.hpp"

namespace qualify::runner {
namespace {

constexpr int open_tries = 3;

host::Command router_command(Server& server, const std::vector<std::string>& arguments) {
  host::Command command = server.launcher().command_of(arguments);
  command.environment = server.access().router_environment.value_or(command.environment);
  return command;
}

// Gives how the command failed, or nothing.
std::string run_router_command(RunContext& context, Server& incumbent, const char* verb,
                               const host::Command& command) {
  const campaign::Profile& profile = incumbent.profile();
  std::string problem;
  try {
    const host::CommandResult result =
        host::run_command(command, {host::to_duration(profile.limits.stop)});
    problem = result.succeeded() ? "" : result.describe();
  } catch (const std::system_error& error) {
    problem = "could not be executed: " + error.code().message();
  }
  context.recorder.record(bundle::ChangeEnded{profile.name, verb, problem.empty()});
  return problem;
}

}  // namespace

void close_router(RunContext& context, Server& incumbent) {
  if (incumbent.access().close.empty()) {
    return;
  }
  context.progress.begin("Taking incumbent out of its router");
  host::Command command = router_command(incumbent, incumbent.access().close);
  command.tree_tag = context.undo.close_tag = host::new_tree_tag();
  context.save_undo();
  context.intend(campaign::incumbent_name, "close");
  if (const std::string problem = run_router_command(context, incumbent, "close", command);
      !problem.empty() && context.undo.is_switch_back()) {
    context.progress.warn("going back all the same, though the close command " + problem);
  } else if (!problem.empty()) {
    throw TrialFailure({campaign::incumbent_name, bundle::cause::close_failed,
                        "was not stopped: its close command " + problem});
  }
}

void open_router(RunContext& context, Server& incumbent) {
  Undo& undo = context.undo;
  if (undo.close_tag.empty()) {
    return;
  }
  context.progress.begin("Putting incumbent back into its router");
  // The `close` of a killed run must not land after this.
  if (context.undo.of_this_boot() && undo.owner != host::own_process()) {
    context.outwait(incumbent.profile().limits.stop,
                    [&] { return host::tree_members(undo.close_tag).empty(); });
  }
  for (int tries = 0; tries < open_tries; ++tries) {
    std::this_thread::sleep_for(std::chrono::seconds(tries));
    context.intend(incumbent.profile().name, "open");
    const std::string problem = run_router_command(
        context, incumbent, "open", router_command(incumbent, incumbent.access().open));
    if (problem.empty()) {
      undo.close_tag.clear();
      context.save_undo();
      return;
    }
    context.progress.warn(fmt::format("the incumbent's open command {}", problem));
  }
}

}  // namespace qualify::runner
