// From a container's command, which may be a shell's line or a script, to the server's own.
#include <re2/re2.h>

#include "container_description.hpp"
#include "qualify/base/digest.hpp"
#include "qualify/base/text.hpp"
#include "shell_script.hpp"

namespace qualify::host {
namespace {

constexpr std::size_t largest_script = 1 << 20;

std::optional<std::size_t> server_begins_at(const std::vector<std::string>& words) {
  for (std::size_t at = 0; at < words.size(); ++at) {
    if (fs::path(words[at]).filename() == "llama-server") {
      return at;
    }
  }
  return engine_begins_at(words);
}

std::vector<std::string> words_from(const std::vector<std::string>& words, std::size_t first) {
  return {words.begin() + static_cast<std::ptrdiff_t>(std::min(first, words.size())), words.end()};
}

// Sorts the commands that a container's own leads to.
class StartedCommands {
 public:
  StartedCommands(const ProcessView& process, const ShellCommand& given) : process_(process) {
    follow(given);
  }

  std::vector<ShellCommand> servers;
  std::vector<std::vector<std::string>> others;
  std::set<fs::path> scripts;

 private:
  void follow(const ShellCommand& command, int depth = 0) {
    constexpr int most_wrappers = 8;
    std::vector<std::string> words = command.words;
    if (const std::optional<std::size_t> at = server_begins_at(words)) {
      servers.push_back(command);
      servers.back().words = words_from(words, *at);
      words.resize(*at);
    } else if (depth < most_wrappers && follow_shell(command, depth)) {
      return;
    }
    if (!words.empty() && !is_listed(words.front(), "set cd wait trap ulimit if fi [ [[ }") &&
        (words.front() != "echo" || command.writes_a_file)) {
      others.push_back(parse_command_line("", words).masked);
    }
  }

  bool follow_shell(const ShellCommand& command, int depth) {
    static const RE2 shell("(.*/)?(ba|da|a|z)?sh");
    static const RE2 takes_a_line("-[a-z]*c[a-z]*");
    const std::vector<std::string>& words = command.words;
    bool is_a_shell = false;
    for (std::size_t at = 0; at < words.size(); ++at) {
      const bool is_line = is_a_shell && RE2::FullMatch(words[at - 1], takes_a_line);
      const std::string text =
          is_line ? words[at] : new_script((command.folder / words[at]).lexically_normal());
      if (!text.empty()) {
        ShellCommand start = command;
        start.words = words_from(words, at + (is_line ? 2 : 1));  // after a line comes $0
        for (const ShellCommand& inner : commands_of_script(text, start)) {
          follow(inner, depth + 1);
        }
        return true;
      }
      is_a_shell = is_a_shell || RE2::FullMatch(words[at], shell);
    }
    return false;
  }

  // Empty for any other file, and for a script that was read before.
  std::string new_script(const fs::path& path) {
    static const RE2 shell_line(R"(^#![^\n]*sh\b)", RE2::Latin1);
    std::error_code unseen;
    const fs::path source = process_.reach(path);
    if (scripts.contains(path) || !fs::is_regular_file(source, unseen) ||
        fs::file_size(source, unseen) > largest_script) {
      return "";
    }
    std::string text = read_or_empty(source);
    if (path.extension() != ".sh" && !RE2::PartialMatch(text, shell_line)) {
      return "";
    }
    scripts.insert(path);
    return text;
  }

  const ProcessView& process_;
};

// Anyone may read a process's arguments, and they need no guessing.
std::optional<std::vector<std::string>> running_server(const std::vector<ProcessId>& processes) {
  for (const ProcessId id : processes) {
    const std::vector words = process_arguments(id.pid);
    if (const std::optional<std::size_t> at = server_begins_at(words); at && *at <= 1) {
      return words_from(words, *at);
    }
  }
  return std::nullopt;
}

// What wraps the server may install or patch something, so it counts too. It may hold a key in any
// form, so only its digest is kept.
void survey_wrapper(const StartedCommands& launch, const ProcessView& process, Survey& survey) {
  std::string text;
  for (const std::vector<std::string>& words : launch.others) {
    text += joined(words, " ") + '\n';
  }
  if (!text.empty()) {
    survey.settings.push_back(
        {.name = "wrapper", .value = "sha256:" + sha256(text), .public_name = true});
  }
  for (const fs::path& script : launch.scripts) {
    survey_named_file(process, {.role = FileRole::executable, .path = script}, survey);
  }
}

// vLLM's image runs `vllm serve`, which a pod's description does not show.
std::vector<std::string> with_its_model_named(std::vector<std::string> words) {
  if (words.size() > 1 && words[0] == unknown_entrypoint && !words[1].starts_with('-') &&
      contains(words[1], '/') && !is_listed(fs::path(words[1]).extension().string(), ".sh .py")) {
    words.insert(words.begin() + 1, "--model");
  }
  return words;
}

}  // namespace

ProcessView view_container(const ContainerDescription& container,
                           const std::vector<ProcessId>& processes, Survey& survey) {
  ProcessView process{.started = container.started, .mounts = container.mounts};
  ShellCommand server{container.words, container.environment, fs::path("/") / container.folder,
                      container.has_unseen_variables};
  server.environment.emplace("HOME", "/root");
  const StartedCommands launch(process, server);
  const std::optional<std::vector<std::string>> running = running_server(processes);
  server = launch.servers.empty() ? server : launch.servers.back();
  if (!running && !std::ranges::all_of(
                      launch.servers, [&](const auto& one) { return one.words == server.words; })) {
    survey.problems.push_back({"its command may start any of several servers"});
  }
  server.words = running.value_or(with_its_model_named(server.words));
  process.executable = server.words.at(0);
  process.command_line = parse_command_line(server.words.at(0), server.words);
  process.environment = server.environment;
  process.folder = server.folder;
  if (running || !launch.servers.empty()) {
    process.may_have_fetched_files = !launch.others.empty();
    survey_wrapper(launch, process, survey);
  }
  return process;
}

}  // namespace qualify::host
