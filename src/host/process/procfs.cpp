#include "procfs.hpp"

#include <unistd.h>

#include <ctime>
#include <system_error>

#include "qualify/base/file.hpp"
#include "qualify/base/text.hpp"

namespace qualify::host {
namespace {

std::chrono::nanoseconds tick_length() {
  return std::chrono::nanoseconds(std::chrono::seconds(1)) / ::sysconf(_SC_CLK_TCK);
}

std::chrono::nanoseconds time_since_boot() {
  timespec now{};
  ::clock_gettime(CLOCK_BOOTTIME, &now);
  return std::chrono::seconds(now.tv_sec) + std::chrono::nanoseconds(now.tv_nsec);
}

// As many entries as can be listed before the folder goes away.
std::vector<fs::path> entries_so_far(const fs::path& folder) {
  std::vector<fs::path> entries;
  std::error_code error;
  for (fs::directory_iterator entry(folder, error), end; !error && entry != end;
       entry.increment(error)) {
    entries.push_back(entry->path());
  }
  return entries;
}

}  // namespace

BootTicks boot_ticks_now() {
  return time_since_boot() / tick_length();
}

WallTime wall_time_of(BootTicks moment) {
  const std::chrono::nanoseconds uptime = time_since_boot();
  return std::chrono::system_clock::now() - uptime +
         tick_length() * static_cast<std::int64_t>(moment + 1);
}

fs::path proc_path(pid_t pid, std::string_view entry) {
  return fs::path("/proc") / std::to_string(pid) / entry;
}

std::string read_or_empty(const fs::path& path) {
  try {
    return read_file(path);
  } catch (const std::system_error&) {
    return {};
  }
}

std::optional<ProcessStatus> process_status(pid_t pid) {
  // The second field is the program's name in brackets, and may hold anything. Numbers below are
  // those of proc(5).
  const std::string line = read_or_empty(proc_path(pid, "stat"));
  const std::vector<std::string> fields = words_of(line.substr(line.rfind(')') + 1));
  const auto field = [&](std::size_t number) -> const std::string& { return fields[number - 3]; };
  if (fields.size() < 20) {
    return std::nullopt;
  }
  // The first thread shows as a zombie while others still hold the memory and the sockets.
  const bool ended = (field(3) == "Z" && field(20) == "1") || field(3) == "X";
  return ProcessStatus{.id = {pid, parse_integer<BootTicks>(field(22)).value_or(0)},
                       .parent = parse_integer<pid_t>(field(4)).value_or(0),
                       .session = parse_integer<pid_t>(field(6)).value_or(0),
                       .running = !ended};
}

std::vector<ProcessStatus> running_processes() {
  std::vector<ProcessStatus> processes;
  for (const fs::path& entry : entries_so_far("/proc")) {
    if (const auto pid = parse_integer<pid_t>(entry.filename().string())) {
      if (const auto status = process_status(*pid); status && status->running) {
        processes.push_back(*status);
      }
    }
  }
  return processes;
}

std::vector<OpenDescriptor> open_descriptors(pid_t pid) {
  std::vector<OpenDescriptor> descriptors;
  for (const fs::path& link : entries_so_far(proc_path(pid, "fd"))) {
    std::error_code closed;
    const fs::path target = fs::read_symlink(link, closed);
    if (!closed) {
      descriptors.push_back({link, target.string()});
    }
  }
  return descriptors;
}

Environment parse_environment(const std::vector<std::string>& entries) {
  Environment environment;
  for (const std::string& entry : entries) {
    if (const std::size_t equals = entry.find('='); equals != std::string::npos) {
      environment.emplace(entry.substr(0, equals), entry.substr(equals + 1));
    }
  }
  return environment;
}

Environment process_environment(pid_t pid) {
  return parse_environment(split(read_or_empty(proc_path(pid, "environ")), '\0'));
}

std::vector<std::string> process_arguments(pid_t pid) {
  return split(read_or_empty(proc_path(pid, "cmdline")), '\0');
}

}  // namespace qualify::host
