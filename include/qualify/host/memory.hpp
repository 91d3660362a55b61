// Memory of a server: the given processes and their descendants.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "qualify/host/process_tree.hpp"

namespace qualify::host {

// The sum of resident set sizes, which counts the mapped weights that are in memory. Empty when no
// process runs. Cheap enough to sample many times a second.
//
// Proportional set size would count a page shared by two workers once, but it halves when the
// other profile maps the same file, and reading it walks the page tables of the server being timed.
std::optional<std::uint64_t> resident_bytes(const std::vector<ProcessId>& roots);

struct GpuMemory {
  // Empty when the driver lists none of the processes, as inside most containers.
  std::optional<std::uint64_t> processes_mib;
  // Everyone's use of all the GPUs. Empty without a GPU.
  std::optional<std::uint64_t> whole_mib;
};

// Runs nvidia-smi twice where there is one: sample it about once a second, off the timed thread.
GpuMemory gpu_memory(const std::vector<ProcessId>& roots);

}  // namespace qualify::host
