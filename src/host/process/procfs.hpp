// Reading /proc, where any entry may vanish or be closed to us. Neither is an error here.
#pragma once

#include <chrono>
#include <map>
#include <optional>
#include <vector>

#include "qualify/base/basics.hpp"
#include "qualify/host/process_tree.hpp"

namespace qualify::host {

using Environment = std::map<std::string, std::string>;
using WallTime = std::chrono::system_clock::time_point;

struct ProcessStatus {
  ProcessId id;
  pid_t parent = 0;
  pid_t session = 0;
  bool running = false;  // not a zombie
};

struct OpenDescriptor {
  fs::path link;       // under /proc
  std::string target;  // a path, or such as "socket:[1234]"
};

fs::path proc_path(pid_t pid, std::string_view entry);

// Empty when the file cannot be read.
std::string read_or_empty(const fs::path& path);

std::optional<ProcessStatus> process_status(pid_t pid);
std::vector<ProcessStatus> running_processes();
std::vector<OpenDescriptor> open_descriptors(pid_t pid);

// From NAME=VALUE entries.
Environment parse_environment(const std::vector<std::string>& entries);
Environment process_environment(pid_t pid);
// Anyone may read these.
std::vector<std::string> process_arguments(pid_t pid);

// No earlier than the true moment, and at most one tick later.
WallTime wall_time_of(BootTicks moment);

}  // namespace qualify::host
