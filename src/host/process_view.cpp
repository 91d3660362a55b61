#include "process_view.hpp"

#include <unistd.h>

#include <system_error>

#include "spawn.hpp"
#include "text.hpp"

namespace qualify::host {

std::string ProcessView::variable(const std::string& name) const {
  const auto found = environment.find(name);
  return found == environment.end() ? "" : found->second;
}

bool strip_deleted_suffix(std::string& path) {
  constexpr std::string_view suffix = " (deleted)";
  const bool deleted = path.ends_with(suffix);
  path.resize(path.size() - (deleted ? suffix.size() : 0));
  return deleted;
}

std::optional<ProcessView> view_process(ProcessId id) {
  std::error_code error;
  const auto link = [&](pid_t pid, std::string_view entry) {
    return std::filesystem::read_symlink(proc_path(pid, entry), error).string();
  };
  std::string executable = link(id.pid, "exe");
  if (error == std::errc::permission_denied && is_running(id)) {
    throw std::system_error(error, "cannot inspect process " + std::to_string(id.pid));
  }
  strip_deleted_suffix(executable);
  const std::vector<std::string> words = split(read_or_empty(proc_path(id.pid, "cmdline")), '\0');
  const bool contained = link(id.pid, "ns/mnt") != link(::getpid(), "ns/mnt");
  ProcessView view{.id = id,
                   .started = wall_time_of(id.started),
                   .root = contained ? proc_path(id.pid, "root") : "/",
                   .folder = link(id.pid, "cwd"),
                   .executable = executable,
                   .command_line = parse_command_line(executable, words),
                   .environment = process_environment(id.pid)};
  return !executable.empty() && is_running(id) ? std::optional(std::move(view)) : std::nullopt;
}

ProcessView view_command(const Command& command) {
  const std::filesystem::path executable = find_executable(command).value_or("");
  return {.folder = std::filesystem::current_path() / command.folder,
          .executable = executable,
          .command_line = parse_command_line(executable, command.arguments),
          .environment = environment_for(command)};
}

}  // namespace qualify::host
