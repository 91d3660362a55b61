// From the words that a user types to changes in a launch.
#include <re2/re2.h>
#include <wordexp.h>

#include <cstdlib>

#include "launch/launch_parts.hpp"
#include "qualify/base/errors.hpp"
#include "qualify/base/text.hpp"

namespace qualify::host {
namespace {

LaunchSetting another_program(const Launch& launch, const std::string& word) {
  const std::optional<fs::path> found = find_executable({{word}});
  if (!found) {
    throw InputError("{} is no flag, no NAME=VALUE and no program that can be found",
                     in_quotes(word));
  }
  // Another interpreter runs the same script or module.
  std::vector words = is_interpreter(*found) ? launch.front().words : std::vector{word};
  words.front() = found->lexically_normal();
  return {program_setting, words, joined(words, " ")};
}

// Takes the words that come before any flag.
std::vector<LaunchSetting> leading_changes(const Launch& launch, std::vector<std::string>& words) {
  static const RE2 assignment(R"((?s)([[:alpha:]_]\w*)=(.*))");
  std::vector<LaunchSetting> changes;
  std::vector<std::string> rest;
  for (const std::string& word : words) {
    std::string name;
    std::string value;
    // After a flag it may be that flag's value, as in `-ot exps=CPU`.
    const bool may_be_a_value = !rest.empty() && looks_like_flag(rest.back()) &&
                                !contains(rest.back(), '=') &&
                                !is_switch(canonical_flag(rest.back(), word));
    if (RE2::FullMatch(word, assignment, &name, &value) &&
        (rest.empty() || (!may_be_a_value && is_relevant_variable(name)))) {
      LaunchSetting change = launch_of({"program"}, {{name, value}}).back();
      make_paths_whole(change, fs::current_path());
      if (change.meaning == secret_mask) {
        ::setenv(name.c_str(), value.c_str(), 1);  // where like_it() looks for the key
        change.meaning += " of the user's";
      }
      changes.push_back(std::move(change));
    } else if (rest.empty() && !looks_like_flag(word) &&
               !has(changes, program_setting, &LaunchSetting::name)) {
      changes.push_back(another_program(launch, word));
    } else {
      rest.push_back(word);
    }
  }
  words = std::move(rest);
  return changes;
}

}  // namespace

void make_paths_whole(LaunchSetting& setting, const fs::path& folder) {
  const SettingKind kind = kind_of_setting(setting.name);
  for (std::string& word : setting.words) {
    const std::size_t start =
        looks_like_flag(word) ? std::min(word.find('='), word.size() - 1) + 1 : 0;
    const std::string value = word.substr(start);
    const bool may_be_a_path = contains(value, '/') || kind == SettingKind::model ||
                               kind == SettingKind::input || setting.name.ends_with("PATH");
    if (std::error_code unseen; may_be_a_path && !value.empty() && !value.starts_with('/') &&
                                fs::exists(folder / value, unseen)) {
      const std::string whole = (folder / value).lexically_normal();
      word.replace(start, value.size(), whole);
      if (const std::size_t at = setting.meaning.rfind(value); at != std::string::npos) {
        setting.meaning.replace(at, value.size(), whole);
      }
    }
  }
}

std::vector<std::string> shell_words(const std::string& line, std::string_view what) {
  wordexp_t expanded{};
  const int failure = ::wordexp(line.c_str(), &expanded, WRDE_NOCMD | WRDE_UNDEF);
  if (failure != 0) {
    throw InputError("{} is split into words as a shell would, and {}", what,
                     failure == WRDE_BADVAL ? "names a variable that is not set"
                                            : "that failed. Close each quote, and put quotes "
                                              "around any word with ; | & < > ( ) { }");
  }
  std::vector<std::string> words(expanded.we_wordv, expanded.we_wordv + expanded.we_wordc);
  ::wordfree(&expanded);
  return words;
}

LaunchSetting removal_of(const Launch& launch, const std::string& word) {
  const std::string name =
      word.starts_with('-') ? positive_name(canonical_flag(word, "0")) : "$" + word;
  for (const std::string& spelling : {name, word, "--" + word}) {
    if (has(launch, spelling, &LaunchSetting::name) && spelling != program_setting) {
      return {spelling};
    }
  }
  std::vector<std::string> flags = mapped(launch, &LaunchSetting::name);
  std::erase_if(flags, [](const std::string& one) { return !one.starts_with('-'); });
  throw InputError("the incumbent has no flag or variable {}; {}", in_quotes(word),
                   suggest(word, flags));
}

std::vector<LaunchSetting> changes_asked_for(const Launch& launch, std::vector<std::string> words) {
  std::vector<LaunchSetting> changes = leading_changes(launch, words);
  // An engine has short flags of its own.
  words.insert(words.begin(), engine_begins_at(arguments_of(launch)) ? "trtllm-serve" : "program");
  const CommandLine line = parse_command_line("", words);
  for (const WordRange& range : line.ranges) {
    if (!looks_like_flag(words[range.first])) {
      throw InputError("{} follows no flag that takes it; a model goes after --model",
                       in_quotes(line.masked[range.first]));
    }
    if (is_listed(range.name, "--port --host")) {
      throw InputError("leave {} out: the candidate gets a free port on loopback", range.name);
    }
  }
  if (line.masked != words) {
    throw InputError(
        "a key would be written into the campaign. The candidate has the incumbent's own; give "
        "any other as a variable");
  }
  Launch flags = launch_from(line, words);
  for (LaunchSetting& flag : std::span(flags).subspan(1)) {
    make_paths_whole(flag, fs::current_path());
    changes.push_back(std::move(flag));
  }
  return changes;
}

}  // namespace qualify::host
