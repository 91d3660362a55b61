// A process as it sees itself: a running one, or one that a command would start.
#pragma once

#include <map>
#include <optional>

#include "process/procfs.hpp"
#include "qualify/base/basics.hpp"
#include "qualify/host/process.hpp"
#include "setting_rules.hpp"

namespace qualify::host {

// From a path in a container to where this host sees it. Empty where this host does not.
using Mounts = std::map<fs::path, fs::path>;

struct ProcessView {
  ProcessId id;
  WallTime started = WallTime::max();
  fs::path root = "/";           // where we find its "/": elsewhere if it is in a container
  std::optional<Mounts> mounts;  // for a container whose "/" is closed to us: all that we can reach
  fs::path folder;
  fs::path executable;
  CommandLine command_line;
  Environment environment;
  bool may_have_fetched_files = false;  // its container ran something before it

  // Where we find a file that the process knows by an absolute path.
  fs::path reach(const fs::path& path) const;
  // The other way round.
  fs::path known_as(const fs::path& source) const;
  // Such a file cannot be read, and counts by the image's digest.
  bool is_in_image(const fs::path& path) const;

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
