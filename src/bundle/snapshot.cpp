#include "qualify/bundle/snapshot.hpp"

#include <fmt/core.h>

#include <cstdlib>

#include "qualify/base/json_fields.hpp"

namespace qualify::bundle {
namespace {

bool memory_moved(const GpuState& before, const GpuState& after, double tolerance) {
  return before.total_mib && before.used_mib && after.used_mib &&
         std::abs(static_cast<double>(*after.used_mib) - static_cast<double>(*before.used_mib)) >
             tolerance * static_cast<double>(*before.total_mib);
}

// A GPU that the incumbent shared, or did not use, changes with other people's work.
void compare_gpu(std::size_t index, const GpuState& before, const GpuState& after, double tolerance,
                 SnapshotChanges& changes) {
  if (before.compute_mode != after.compute_mode) {
    changes.faults.push_back(fmt::format("the compute mode of GPU {} is {}, not {}", index,
                                         after.compute_mode, before.compute_mode));
  }
  if (before.held_by_incumbent != after.held_by_incumbent) {
    changes.faults.push_back(fmt::format(
        "it {} GPU {}", before.held_by_incumbent ? "no longer uses" : "now uses", index));
  }
  const bool was_its_own = before.held_by_incumbent && before.other_processes == 0;
  std::vector<std::string>& findings = was_its_own ? changes.faults : changes.remarks;
  if (before.other_processes != after.other_processes) {
    findings.push_back(fmt::format("other processes on GPU {} went from {} to {}", index,
                                   before.other_processes, after.other_processes));
  }
  if (memory_moved(before, after, tolerance)) {
    findings.push_back(
        fmt::format("GPU {} has {} MiB in use, not {}", index, *after.used_mib, *before.used_mib));
  }
}

}  // namespace

QUALIFY_JSON_FIELDS(GpuState, compute_mode, total_mib, used_mib, held_by_incumbent, other_processes)
QUALIFY_JSON_FIELDS(Snapshot, files, gpus, oom_kills, checks)

SnapshotChanges snapshot_changes(const Snapshot& before, const Snapshot& after,
                                 double gpu_memory_tolerance,
                                 const std::vector<std::string>& paths) {
  SnapshotChanges changes;
  for (const auto& [name, found] : after.checks) {
    if (!found.empty()) {
      changes.faults.push_back(fmt::format("the check {} fails: {}", name, found));
    }
  }
  for (std::size_t index = 0; index < before.files.size(); ++index) {
    const bool gone = index >= after.files.size() || after.files[index].empty();
    if (gone || before.files[index] != after.files[index]) {
      const std::string name =
          index < paths.size() ? paths[index] : fmt::format("file {} of the snapshot", index + 1);
      changes.faults.push_back(name + (gone ? " cannot be read" : " has changed"));
    }
  }
  if (before.gpus.size() != after.gpus.size()) {
    changes.faults.push_back(
        fmt::format("the driver lists {} GPUs, not {}", after.gpus.size(), before.gpus.size()));
    return changes;
  }
  for (std::size_t index = 0; index < before.gpus.size(); ++index) {
    compare_gpu(index, before.gpus[index], after.gpus[index], gpu_memory_tolerance, changes);
  }
  return changes;
}

}  // namespace qualify::bundle
