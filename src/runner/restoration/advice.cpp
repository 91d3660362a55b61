#include <fmt/format.h>

#include "qualify/base/text.hpp"
#include "restore.hpp"

namespace qualify::runner {
namespace {

using Incumbent = RestorationResult::Incumbent;

std::string command_line(const std::vector<std::string>& arguments) {
  return arguments.empty() ? "" : fmt::format("  {}\n", shell_line(arguments));
}

std::string headline(Incumbent found, const std::string& url) {
  switch (found) {
    case Incumbent::down:
      return fmt::format("THE INCUMBENT IS DOWN at {}.", url);
    case Incumbent::replaced:
      return fmt::format(
          "THE INCUMBENT IS NOT AS IT WAS at {}. Another server answers in its place; make sure "
          "that its start brings up the incumbent, and not the candidate.",
          url);
    case Incumbent::changed:
      return fmt::format("THE INCUMBENT IS NOT AS IT WAS at {}.", url);
    case Incumbent::unknown:
      return fmt::format("THE INCUMBENT COULD NOT BE IDENTIFIED, though a server answers at {}.",
                         url);
    case Incumbent::unknown_and_lent:
      return fmt::format(
          "THE INCUMBENT COULD NOT BE IDENTIFIED, though a server answers at {}. Another profile "
          "ran there, so no user has been let in.",
          url);
    case Incumbent::stopping:
      return fmt::format("THE INCUMBENT MAY YET GO DOWN at {}: it has outlasted its stop.", url);
    case Incumbent::closed:
      return fmt::format("THE INCUMBENT IS OUT OF ITS ROUTER, though it serves at {}.", url);
    default:
      return fmt::format("THE HOST IS NOT AS IT WAS, though the incumbent serves at {}.", url);
  }
}

std::string remedy(const RunContext& context, Server& incumbent, Incumbent found) {
  const campaign::Access& access = incumbent.access();
  if (found == Incumbent::as_it_was) {
    const std::string stops = commands_to_stop_the_rest(context);
    return stops.empty() ? "\n" : " Run:\n" + command_line({"cd", context.loaded.folder}) + stops;
  }
  if (access.start.empty()) {
    return " The campaign has no command that starts it.\n";
  }
  const bool unknown = found == Incumbent::unknown || found == Incumbent::unknown_and_lent;
  std::string text = unknown ? " Try the last command below first. If that does not settle it:\n"
                             : " To put it back:\n";
  text += command_line({"cd", context.loaded.folder}) + commands_to_stop_the_rest(context);
  if (found != Incumbent::closed) {
    text +=
        (found == Incumbent::down ? "" : command_line(access.stop)) + command_line(access.start);
  }
  text += context.undo.close_tag.empty() ? "" : command_line(access.open);
  if (!access.environment.empty()) {
    text +=
        fmt::format("with {} set as in the campaign.\n", joined(keys_in(access.environment), ", "));
  }
  return text + fmt::format("Its log is {}\n", incumbent.launcher().log().string());
}

}  // namespace

std::string commands_to_stop_the_rest(const RunContext& context) {
  std::string commands;
  for (const campaign::Profile& other : context.loaded.campaign.profiles) {
    if (!other.needs_restoration() && other.launch == campaign::Launch::service &&
        context.undo.changes.contains(other.name)) {
      commands += fmt::format("  {}  # {} may still be running\n",
                              shell_line(context.loaded.access(other).stop), other.name);
    }
  }
  return commands;
}

std::string advice_after_switch(const RunContext& context, Server& arrived,
                                const RestorationResult& outcome) {
  const bool serves = !outcome.needs_a_person();
  return fmt::format(
      "THE SWITCH IS MADE, BUT THE SERVER AT {} IS {}. Mend this:\n{}"
      "and then finish the switch, or go back with `qualify switch --back`:\n{}",
      arrived.connection().url().api, serves ? "OUT OF ITS ROUTER" : "DOWN, OR IS ANOTHER",
      command_line(serves ? arrived.access().open : arrived.access().start),
      command_line({"qualify", "restore", context.undo.bundle}));
}

std::string advice_on(const RunContext& context, Server& incumbent,
                      const RestorationResult& outcome) {
  std::string advice = headline(outcome.incumbent, incumbent.connection().url().api) +
                       remedy(context, incumbent, outcome.incumbent);
  for (const std::string& fault : outcome.host_faults) {
    advice += fmt::format("  - {}\n", fault);
  }
  return advice + "Once the cause is mended, this finishes the restoration and checks it:\n" +
         command_line({"qualify", "restore", context.undo.bundle});
}

}  // namespace qualify::runner
