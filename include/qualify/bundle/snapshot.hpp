// The state of the host around the incumbent, taken before the trial and again after restoration.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "qualify/base/json.hpp"

namespace qualify::bundle {

struct GpuState {
  std::string compute_mode;
  std::optional<std::int64_t> total_mib;
  std::optional<std::int64_t> used_mib;
  bool held_by_incumbent = false;  // never, where the driver's pids are not this host's
  std::int64_t other_processes = 0;
};

struct Snapshot {
  std::vector<std::string> files;  // commitments to their contents; empty for one that is gone
  std::vector<GpuState> gpus;
  std::optional<std::int64_t> oom_kills;  // on the whole host, since it was booted
  // What each of the campaign's checks found instead of what it expects. Empty if it holds.
  std::map<std::string, std::string> checks;
};

struct SnapshotChanges {
  std::vector<std::string> faults;
  std::vector<std::string> remarks;  // what may well be someone else's doing
};

// `gpu_memory_tolerance` is a share of each GPU's memory. With no `paths`, files are named by
// number.
SnapshotChanges snapshot_changes(const Snapshot& before, const Snapshot& after,
                                 double gpu_memory_tolerance,
                                 const std::vector<std::string>& paths = {});

void to_json(Json& out, const Snapshot& value);
void from_json(const Json& in, Snapshot& value);

}  // namespace qualify::bundle
