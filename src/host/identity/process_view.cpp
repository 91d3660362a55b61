#include "process_view.hpp"

#include <unistd.h>

#include <system_error>

#include "process/spawn.hpp"
#include "qualify/base/text.hpp"

namespace qualify::host {

namespace {

// `path` with its beginning `from` replaced by `to`, if it begins so.
std::optional<fs::path> moved(const fs::path& path, const fs::path& from, const fs::path& to) {
  const fs::path rest = path.lexically_normal().lexically_relative(from);
  if (rest.empty() || *rest.begin() == "..") {
    return std::nullopt;
  }
  return rest == "." ? to : to / rest;
}

}  // namespace

fs::path ProcessView::reach(const fs::path& path) const {
  if (!mounts) {
    return root / path.relative_path();
  }
  // A mount within another sorts after it, and hides it.
  fs::path source;
  for (const auto& [inside, here] : *mounts) {
    if (const auto found = moved(path, inside, here)) {
      source = here.empty() ? here : *found;
    }
  }
  return source.empty() ? "/nonexistent" / path.relative_path() : source;
}

fs::path ProcessView::known_as(const fs::path& source) const {
  for (const auto& [inside, here] : mounts.value_or(Mounts())) {
    if (const auto found = moved(source, here.lexically_normal(), inside)) {
      return *found;
    }
  }
  return "/" / source.lexically_relative(root);
}

bool ProcessView::is_in_image(const fs::path& path) const {
  return mounts && std::ranges::none_of(*mounts, [&](const auto& mount) {
           return moved(path, mount.first, "").has_value();
         });
}

std::string ProcessView::variable(const std::string& name) const {
  return value_in(environment, name);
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
    return fs::read_symlink(proc_path(pid, entry), error).string();
  };
  std::string executable = link(id.pid, "exe");
  if (error == std::errc::permission_denied && is_running(id)) {
    throw std::system_error(error, "cannot inspect process " + std::to_string(id.pid));
  }
  strip_deleted_suffix(executable);
  const std::vector<std::string> words = process_arguments(id.pid);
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
  const fs::path executable = find_executable(command).value_or("");
  return {.folder = fs::current_path() / command.folder,
          .executable = executable,
          .command_line = parse_command_line(executable, command.arguments),
          .environment = environment_for(command)};
}

}  // namespace qualify::host
