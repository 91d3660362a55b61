// A process as it sees itself: a running one, or one that a command would start.
#pragma once

#include <filesystem>
#include <optional>
#include <string>

#include "command_line.hpp"
#include "procfs.hpp"
#include "qualify/host/process.hpp"

namespace qualify::host {

struct ProcessView {
  ProcessId id;
  WallTime started = WallTime::max();
  std::filesystem::path root = "/";  // where we find its "/": elsewhere if it is in a container
  std::filesystem::path folder;
  std::filesystem::path executable;
  CommandLine command_line;
  Environment environment;

  // Where we find a file that the process knows by an absolute path.
  std::filesystem::path reach(const std::filesystem::path& path) const {
    return root / path.relative_path();
  }

  // Empty when unset.
  std::string variable(const std::string& name) const;

  bool started_before(WallTime moment) const { return started < moment; }
};

// Empty if the process has ended. Throws std::system_error if it is not ours to inspect.
std::optional<ProcessView> view_process(ProcessId id);

ProcessView view_command(const Command& command);

// Removes the " (deleted)" that /proc puts after a path that is gone, and says if there was one.
bool strip_deleted_suffix(std::string& path);

}  // namespace qualify::host
