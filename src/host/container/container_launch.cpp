// From a container's command, which may be a shell's line or a script, to the server's own.
#include <re2/re2.h>

#include "container_description.hpp"
#include "qualify/base/file.hpp"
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

class LaunchReader {
 public:
  LaunchReader(ProcessView& process, Survey& survey) : process_(process), survey_(survey) {}

  // Gives whether the server's own command was found.
  bool follow(const ShellCommand& command, int depth = 0) {
    constexpr int most_wrappers = 4;
    if (const std::optional<std::size_t> at = server_begins_at(command.words)) {
      const auto server = command.words.begin() + static_cast<std::ptrdiff_t>(*at);
      around_.insert(around_.end(), command.words.begin(), server);
      take({{server, command.words.end()}, command.environment, command.folder});
      return true;
    }
    return depth < most_wrappers && follow_shell(command, depth);
  }

  void take(const ShellCommand& server) {
    process_.executable = server.words.at(0);
    process_.command_line = parse_command_line(server.words.at(0), server.words);
    process_.environment = server.environment;
    process_.folder = server.folder;
  }

  // What wraps the server may install or patch something, so it counts too.
  void keep_what_is_around() {
    if (!around_.empty()) {
      survey_.settings.push_back({.name = "wrapper",
                                  .value = mask_embedded_secrets(joined(around_, " ")),
                                  .public_name = true});
    }
    for (const fs::path& script : scripts_) {
      survey_named_file(process_, {.role = FileRole::executable, .path = script}, survey_);
    }
  }

 private:
  bool follow_shell(const ShellCommand& command, int depth) {
    static const RE2 takes_a_line("-[a-z]*c[a-z]*");
    const std::vector<std::string>& words = command.words;
    for (std::size_t at = 0; at < words.size(); ++at) {
      const bool is_line = at > 0 && RE2::FullMatch(words[at - 1], takes_a_line);
      const fs::path script = command.folder / words[at];
      const std::string text = is_line ? words[at] : text_of_script(script);
      // After a line comes $0, which is no argument.
      const auto skipped =
          static_cast<std::ptrdiff_t>(std::min(at + (is_line ? 2 : 1), words.size()));
      const auto inner = commands_of_script(
          text, {{words.begin() + skipped, words.end()}, command.environment, command.folder});
      const auto server = std::ranges::find_if(
          inner, [&](const ShellCommand& one) { return follow(one, depth + 1); });
      if (server == inner.end()) {
        continue;
      }
      if (is_line) {
        std::transform(inner.begin(), server, std::back_inserter(around_),
                       std::mem_fn(&ShellCommand::text));
      } else {
        scripts_.push_back(script);
      }
      return true;
    }
    return false;
  }

  std::string text_of_script(const fs::path& path) const {
    static const RE2 shell_line(R"(^#![^\n]*sh\b)");
    std::error_code unseen;
    const fs::path source = process_.reach(path);
    const bool fits =
        fs::is_regular_file(source, unseen) && fs::file_size(source, unseen) <= largest_script;
    const std::string text = fits ? read_or_empty(source) : "";
    return path.extension() == ".sh" || RE2::PartialMatch(text, shell_line) ? text : "";
  }

  ProcessView& process_;
  Survey& survey_;
  std::vector<std::string> around_;
  std::vector<fs::path> scripts_;
};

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
  ShellCommand given{container.words, container.environment, fs::path("/") / container.folder};
  given.environment.emplace("HOME", "/root");
  LaunchReader reader(process, survey);
  // A script in the image cannot be read, but anyone may read the arguments of what it started.
  const auto is_server = [&](ProcessId id) {
    const std::vector words = split(read_or_empty(proc_path(id.pid, "cmdline")), '\0');
    return reader.follow({words, given.environment, given.folder});
  };
  if (reader.follow(given) || std::ranges::any_of(processes, is_server)) {
    reader.keep_what_is_around();
  } else {
    given.words = with_its_model_named(given.words);
    reader.take(given);
  }
  return process;
}

}  // namespace qualify::host
