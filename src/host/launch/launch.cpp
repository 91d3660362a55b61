#include "qualify/host/launch.hpp"

#include <re2/re2.h>

#include <span>

#include "identity/setting_rules.hpp"
#include "launch/launch_parts.hpp"
#include "process/spawn.hpp"
#include "qualify/base/text.hpp"

namespace qualify::host {
namespace {

std::vector<std::string> words_in(const std::vector<std::string>& words, std::size_t first,
                                  std::size_t end) {
  const std::span part = std::span(words).subspan(first, end - first);
  return {part.begin(), part.end()};
}

// "-c=512" and "--ctx-size 512" both give "--ctx-size 512".
std::string meaning_of(const std::string& name, std::vector<std::string> words) {
  if (looks_like_flag(words.front())) {
    const std::size_t equals = words.front().find('=');
    if (equals == std::string::npos) {
      words.erase(words.begin());
    } else {
      words.front().erase(0, equals + 1);
    }
  }
  words.insert(words.begin(), name);
  return joined(words, " ");
}

LaunchSetting flag_setting(const std::string& name, const std::string& value) {
  return {name, {name, value}, name + " " + value};
}

// What a copy would take from the server that runs, or cannot be reached with.
bool cannot_be_shared(const LaunchSetting& setting) {
  static const RE2 name(
      R"((?i).*[-_](port|log-?file|log_file|pid|pid-?file|uds|socket|api[-_]prefix|root-path))"
      R"(|.*[-_](ssl|tls)[-_].*|--dist-init-addr)");
  return (!setting.is_variable() || is_relevant_variable(setting.name.substr(1))) &&
         kind_of_setting(setting.name) == SettingKind::incidental &&
         RE2::FullMatch(setting.name, name);
}

bool is_a_known_server(const Launch& launch) {
  return engine_begins_at(arguments_of(launch)) ||
         fs::path(launch.front().words.front()).filename() == "llama-server";
}

std::vector<LaunchSetting> uses_of(const LaunchSetting& flag) {
  std::vector<std::string> words = flag.words;
  words.insert(words.begin(), "-");
  return mapped(parse_command_line("", words).ranges, [&](const WordRange& range) {
    const std::vector own = words_in(words, range.first, range.end);
    const std::string meaning = meaning_of(range.name, own);
    return LaunchSetting{mask_embedded_secrets(meaning), own, meaning};
  });
}

// Gives whether the setting has the port.
bool put_placeholder(LaunchSetting& setting, const RE2& port) {
  static const RE2 everywhere(R"((?:0\.0\.0\.0|\[::\]):\{port\})");
  const SettingKind kind = kind_of_setting(setting.name);
  if ((kind != SettingKind::incidental && kind != SettingKind::other) ||
      setting.name == program_setting || contains(setting.meaning, secret_mask) ||
      (setting.is_variable() && setting.name != "$PORT" &&
       !is_relevant_variable(setting.name.substr(1))) ||
      RE2::GlobalReplace(&setting.meaning, port, "{port}") == 0) {
    return false;
  }
  RE2::Replace(&setting.meaning, everywhere, "127.0.0.1:{port}");
  for (std::string& word : setting.words) {
    RE2::GlobalReplace(&word, port, "{port}");
    RE2::Replace(&word, everywhere, "127.0.0.1:{port}");
  }
  return true;
}

}  // namespace

std::string positive_name(const std::string& flag) {
  // llama-server's --no-host is about buffers, and not about where it listens.
  return flag.starts_with("--no-") && flag != "--no-host" ? "--" + flag.substr(5) : flag;
}

LaunchSetting* setting_named(Launch& launch, const std::string& name) {
  const auto found = std::ranges::find(launch, name, &LaunchSetting::name);
  return found == launch.end() ? nullptr : &*found;
}

Launch launch_from(const CommandLine& line, const std::vector<std::string>& words) {
  const std::vector program =
      words_in(words, 0, line.ranges.empty() ? words.size() : line.ranges[0].first);
  Launch launch = {{program_setting, program, joined(program, " ")}};
  for (const WordRange& range : line.ranges) {
    const std::vector own = words_in(words, range.first, range.end);
    const std::string name =
        range.name == positional_name ? own.front() : positive_name(range.name);
    if (LaunchSetting* earlier = setting_named(launch, name);
        earlier != nullptr && range.name != positional_name) {
      append(earlier->words, own);
      earlier->meaning += " " + meaning_of(range.name, own);
    } else {
      launch.push_back({name, own, meaning_of(range.name, own)});
    }
  }
  return launch;
}

std::string LaunchSetting::text() const {
  const std::string plain = name.substr(is_variable() ? 1 : 0);
  if (words.empty()) {
    return "without " + visible(plain);
  }
  if (is_variable()) {
    return visible(plain) + "=" +
           shell_line(launch_of({"-"}, {{plain, words.front()}}).back().words);
  }
  std::vector<std::string> line = words;
  line.insert(line.begin(), "-");
  line = parse_command_line("", line).masked;
  return shell_line({line.begin() + 1, line.end()});
}

Launch launch_of(const std::vector<std::string>& arguments,
                 const std::map<std::string, std::string>& variables) {
  const CommandLine line = parse_command_line(arguments.at(0), arguments);
  Launch launch = launch_from(line, line.masked);
  for (const auto& [name, value] : variables) {
    const bool is_secret =
        kind_of_setting("$" + name) == SettingKind::secret || mask_embedded_secrets(value) != value;
    const std::string shown(is_secret ? secret_mask : value);
    launch.push_back({"$" + name, {shown}, shown});
  }
  return launch;
}

Launch launch_with_keys(const std::vector<std::string>& arguments,
                        const std::map<std::string, std::string>& variables) {
  Launch launch = launch_from(parse_command_line(arguments.at(0), arguments), arguments);
  for (const auto& [name, value] : variables) {
    launch.push_back({"$" + name, {value}, value});
  }
  return launch;
}

Launch with_whole_paths(Launch launch, const fs::path& folder) {
  for (LaunchSetting& setting : launch) {
    make_paths_whole(setting, folder);
  }
  return launch;
}

std::vector<std::string> arguments_of(const Launch& launch) {
  std::vector<std::string> arguments;
  for (const LaunchSetting& setting : launch) {
    if (!setting.is_variable()) {
      append(arguments, setting.words);
    }
  }
  return arguments;
}

std::vector<LaunchSetting> changes_between(const Launch& from, const Launch& to) {
  std::vector<LaunchSetting> changes;
  for (const LaunchSetting& setting : to) {
    const auto before = std::ranges::find(from, setting.name, &LaunchSetting::name);
    if (before == from.end() || before->meaning != setting.meaning) {
      changes.push_back(setting);
    }
  }
  for (const LaunchSetting& setting : from) {
    if (!has(to, setting.name, &LaunchSetting::name)) {
      changes.push_back({setting.name});
    }
  }
  return changes;
}

Launch with_changes(Launch launch, const std::vector<LaunchSetting>& changes) {
  for (LaunchSetting change : changes) {
    LaunchSetting* setting = setting_named(launch, change.name);
    if (change.words.empty()) {
      std::erase_if(launch, [&](const LaunchSetting& one) { return one.name == change.name; });
    } else if (setting == nullptr) {
      launch.push_back(std::move(change));
    } else {
      // vLLM takes its model only as its first argument.
      if (change.name == "--model" && !looks_like_flag(setting->words.front())) {
        change.words = {change.meaning.substr(change.meaning.find(' ') + 1)};
      }
      *setting = std::move(change);
    }
  }
  return launch;
}

Launch with_repeats_apart(const Launch& launch, const Launch& other) {
  Launch apart;
  for (const LaunchSetting& setting : launch) {
    const auto repeats_it = [&](const LaunchSetting& one) {
      return one.name == setting.name && one.name.starts_with('-') && uses_of(one).size() > 1 &&
             kind_of_setting(one.name) != SettingKind::secret;
    };
    append(apart, repeats_it(setting) || std::ranges::any_of(other, repeats_it) ? uses_of(setting)
                                                                                : Launch{setting});
  }
  return apart;
}

Launch on_a_free_port(Launch launch, std::uint16_t port) {
  const bool is_known = is_a_known_server(launch);
  const RE2 number(fmt::format(R"(\b{}\b)", port));
  // Another setting may have that number by chance, as a count or as the port of another host.
  const RE2 part_of_a_name(
      fmt::format(R"((?:(?:localhost|127\.0\.0\.1|0\.0\.0\.0|\[::1?\]):|\w[-_./]){}\b)", port));
  const bool has_flag = is_known || has(launch, "--port", &LaunchSetting::name);
  bool has_port =
      has_flag || contains(joined(mapped(launch, &LaunchSetting::meaning), " "), "{port}");
  for (LaunchSetting& setting : launch) {
    if (port == 0) {
      break;
    }
    if (!has_flag || RE2::PartialMatch(setting.meaning, part_of_a_name)) {
      has_port = put_placeholder(setting, number) || has_port;
    }
  }
  std::erase_if(launch, [](const LaunchSetting& setting) {
    return setting.name != "--port" && cannot_be_shared(setting) &&
           !contains(setting.meaning, "{port}");
  });
  std::vector<LaunchSetting> changes;
  if (is_known || has(launch, "--host", &LaunchSetting::name)) {
    changes.push_back(flag_setting("--host", "127.0.0.1"));
  }
  if (fs::path(launch.front().words.front()).filename() == "ollama") {
    changes.push_back({"$OLLAMA_HOST", {"127.0.0.1:{port}"}, "127.0.0.1:{port}"});
  } else if (has_flag || !has_port) {
    changes.push_back(flag_setting("--port", "{port}"));
  }
  return with_changes(std::move(launch), changes);
}

std::vector<std::string> secrets_of(const Command& command) {
  constexpr std::size_t shortest = 8;
  std::vector<std::string> secrets;
  const std::vector<std::string> masked = parse_command_line("", command.arguments).masked;
  for (std::size_t at = 0; at < masked.size(); ++at) {
    if (const std::size_t start = masked[at].find(secret_mask);
        start != std::string::npos && masked[at] != command.arguments[at]) {
      secrets.push_back(command.arguments[at].substr(start));
    }
  }
  for (const auto& [name, value] : environment_for(command)) {
    if (kind_of_setting("$" + name) == SettingKind::secret) {
      secrets.push_back(value);
    }
  }
  std::erase_if(secrets, [](const std::string& one) { return one.size() < shortest; });
  return secrets;
}

bool may_change_weights(const LaunchSetting& change) {
  return kind_of_setting(change.name) == SettingKind::model ||
         is_listed(change.name, "--hf-repo --hf-file --model-url --revision");
}

}  // namespace qualify::host
