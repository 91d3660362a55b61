#include "tried_change.hpp"

#include "qualify/base/errors.hpp"
#include "qualify/base/text.hpp"
#include "qualify/client/url.hpp"
#include "qualify/runner/inherit.hpp"

namespace qualify::cli {
namespace {

std::string list_line(std::string_view key, const std::vector<std::string>& words) {
  return words.empty() ? ""
                       : fmt::format("{} = [{}]\n", key, joined(mapped(words, json_string), ", "));
}

// The campaign may be kept elsewhere, so a program here is given its whole path.
std::string command_line(std::string_view key, const std::string& line) {
  std::vector<std::string> words = host::shell_words(line, fmt::format("--{}", key));
  if (words.empty()) {
    throw InputError("--stop and --start go together, and each takes a command");
  }
  if (contains(joined(arguments_of(host::launch_of(words, {})), " "), host::secret_mask)) {
    throw InputError("--{} has a key, which would be written into the campaign; put it in a script",
                     key);
  }
  if (contains(words.front(), '/')) {
    words.front() = fs::absolute(words.front()).lexically_normal();
  }
  return list_line(key, words);
}

std::string candidate_keys(const campaign::Access& access) {
  std::string toml = "inherit = true  # the incumbent's folder, user, variables and keys\n" +
                     list_line("command", access.command) + list_line("unset", access.unset);
  for (const auto& [name, value] : access.environment) {
    toml += fmt::format("env.{} = {}\n", json_string(name), json_string(value));
  }
  return toml;
}

std::string advice_on_room(const std::string& why, const std::string& unit) {
  const auto command = [&](const char* verb) {
    return shell_line({unit.empty() ? "COMMAND" : fmt::format("systemctl {} {}", verb, unit)});
  };
  return fmt::format(
      "the candidate does not fit beside the incumbent: {}.\nAn exclusive trial stops the "
      "incumbent, tries the candidate, and brings the incumbent back. For that, add:\n"
      "  --stop {} --start {}",
      why, command("stop"), command("start"));
}

}  // namespace

void TriedChange::declare(const Arguments& arguments) {
  arguments.repeated("--try", added,
                     "Make the candidate from the running incumbent, with these flags. A "
                     "NAME=VALUE or another program may come first");
  arguments.repeated("--without", removed, "The same, less this flag or variable");
  arguments.if_given("--stop", stop,
                     "With those, the command that stops the incumbent, for a trial in its place");
  arguments.if_given("--start", start, "The command that starts it again");
}

TriedCopy TriedChange::apply_to(const runner::FirstLook& incumbent) const {
  const host::RunningServer server = runner::running_incumbent(incumbent.url);
  const host::Launch base =
      on_a_free_port(server.launch(), client::parse_server_url(incumbent.url).port);
  std::vector<host::LaunchSetting> asked =
      mapped(removed, [&](const std::string& name) { return removal_of(base, name); });
  for (const std::string& line : added) {
    append(asked, changes_asked_for(base, host::shell_words(line, "--try")));
  }
  const host::Launch launch = with_changes(base, asked);
  const std::vector<host::LaunchSetting> changes = changes_between(base, launch);
  if (changes.empty()) {
    throw InputError("that changes nothing: the incumbent runs so already");
  }
  campaign::Access access;
  runner::set_launch(access, server.launch(), launch);
  const host::Command command = runner::inherited_command(server, access);
  print_message("The candidate is the incumbent, changed so: " +
                joined(mapped(changes, &host::LaunchSetting::text), ", "));

  TriedCopy copy{std::ranges::any_of(changes, host::may_change_weights)
                     ? runner::look_at_copy(incumbent, command)
                     : incumbent};
  copy.look.url.clear();
  copy.candidate_keys = candidate_keys(access);
  if (!(stop + start).empty()) {
    copy.incumbent_keys = command_line("stop", stop) + command_line("start", start);
    copy.candidate_keys += "exclusive = true\n";
  } else if (const std::string why = why_no_room_for(command, server); !why.empty()) {
    copy.no_room = advice_on_room(why, server.systemd_unit);
  }
  return copy;
}

}  // namespace qualify::cli
