#include "container/shell_script.hpp"
#include "identity/survey.hpp"
#include "qualify/host/launch.hpp"
#include "targets.hpp"

namespace qualify::fuzz {

void shell_script(std::string_view input) {
  for (const host::ShellCommand& command :
       host::commands_of_script(input, {{"one", "two"}, {{"HOME", "/root"}}, "/"})) {
    require(!command.words.empty(), "a command has a word");
  }
}

void config_file(std::string_view input) {
  const auto arguments = host::arguments_in_file(as_a_file(input));
  for (const host::Argument& argument : arguments.value_or(std::vector<host::Argument>())) {
    require(argument.name.starts_with("--"), "each key is a long flag");
  }
}

// Two command lines, parted by a form feed, with a word on each line.
void launch(std::string_view input) {
  const std::vector<std::string> lines = split_at('\f', input);
  const auto read = [](const std::string& line) {
    const std::vector<std::string> words = split_at('\n', line);
    const host::Launch whole = host::launch_with_keys(words, {});
    require(std::ranges::is_permutation(arguments_of(whole), words), "no word is lost");
    return on_a_free_port(host::launch_of(words, {}), 8000);
  };
  const host::Launch from = read(lines.front());
  const host::Launch to = read(lines.back());
  require(changes_between(from, from).empty(), "a launch equals itself");
  const auto changes = changes_between(with_repeats_apart(from, to), with_repeats_apart(to, from));
  for (const host::LaunchSetting& change : changes) {
    require(!change.text().empty(), "a change can be named");
  }
  require(!arguments_of(with_changes(from, changes)).empty(), "the program stays");
}

}  // namespace qualify::fuzz
