// Hashing ahead of a launch.
#include <re2/re2.h>

#include <array>
#include <fstream>

#include "qualify/base/text.hpp"
#include "survey.hpp"

namespace qualify::host {
namespace {

// The dynamic loader knows best where it would look. A script or a static executable has none.
std::vector<fs::path> linked_libraries(Command command, const fs::path& executable) {
  static const RE2 resolved(R"(\s*(?:\S+ => )?(/.*) \(0x\w+\))");
  command.arguments = {"ldd", executable};
  command.log.clear();
  command.tree_tag.clear();
  if (!find_executable(command)) {
    return {};
  }
  std::vector<fs::path> libraries;
  for (const std::string& line : split(capture_command(command, {}).output, '\n')) {
    if (std::string path; RE2::FullMatch(line, resolved, &path)) {
      libraries.emplace_back(path);
    }
  }
  return libraries;
}

// As the kernel runs a script such as `vllm`. Nothing for another program.
std::optional<Command> through_interpreter(Command command, const fs::path& executable) {
  std::array<char, 256> line{};
  std::ifstream(executable).get(line.data(), line.size());
  const std::string_view first(line.data());
  std::vector<std::string> words = words_of(first.substr(std::min<std::size_t>(2, first.size())));
  std::erase_if(words, [](const std::string& word) { return word.ends_with("/env"); });
  if (!first.starts_with("#!") || words.empty()) {
    return std::nullopt;
  }
  command.arguments.front() = executable;
  command.arguments.insert(command.arguments.begin(), words.begin(), words.end());
  return command;
}

}  // namespace

FrozenFiles prepare_identity(const Command& command, const std::vector<fs::path>& files,
                             const HashOptions& options) {
  Survey survey;
  survey.add_declared_files(files);
  const ProcessView process = view_command(command);
  if (!process.executable.empty()) {
    survey.add_file({FileRole::executable, process.executable, process.executable});
    for (const fs::path& library : linked_libraries(command, process.executable)) {
      survey.add_file({FileRole::library, library, library});
    }
  }
  if (!command.arguments.empty()) {
    survey_settings(process, false, 0, survey);
    survey_own_libraries(process, survey);
    if (const auto interpreted = through_interpreter(command, process.executable)) {
      survey_python_source(view_command(*interpreted), false, survey);
    }
  }
  // Problems are left for the launch to show, with the server's own account of them.
  survey.hash(options);
  return {survey.identities(FileRole::executable),
          survey.identities(FileRole::library),
          survey.identities(FileRole::weights),
          survey.identities(FileRole::declared),
          mapped(survey.hub_choices, &HubChoice::known_as),
          weight_format(survey)};
}

bundle::FileIdentity own_executable(const HashOptions& options) {
  return hash_files({"/proc/self/exe"}, options).front().identity;
}

}  // namespace qualify::host
