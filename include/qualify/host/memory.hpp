// Memory of the host, and of a server: the given processes and their descendants.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "qualify/base/basics.hpp"
#include "qualify/host/process_tree.hpp"

namespace qualify::host {

// The sum of resident set sizes, which counts the mapped weights that are in memory. Empty when no
// process runs. Cheap enough to sample many times a second.
std::optional<std::uint64_t> resident_bytes(const std::vector<ProcessId>& roots);

// Proportional set size, as if no other program shared the server's files: a page that its workers
// share counts once, and one that the other profile maps too counts in full. Empty for several
// processes that are not ours to inspect. It walks their page tables, so sample it sparingly.
std::optional<std::uint64_t> proportional_bytes(const std::vector<ProcessId>& roots);

// What is resident and lies in no file, so that a second copy of the server would need it again.
std::uint64_t unshared_bytes(const std::vector<ProcessId>& roots);

struct GpuMemory {
  // Empty when the driver lists none of the processes, as inside most containers.
  std::optional<std::uint64_t> processes_mib;
  // Everyone's use of all the GPUs. Empty without a GPU.
  std::optional<std::uint64_t> whole_mib;
};

// Runs nvidia-smi twice where there is one: sample it about once a second, off the timed thread.
GpuMemory gpu_memory(const std::vector<ProcessId>& roots);

struct HostMemory {
  std::int64_t free_mib = 0;       // used by nothing, not even the page cache
  std::int64_t available_mib = 0;  // to a new program, also within the limit of our container
};
HostMemory host_memory();

// How many processes the kernel has killed for want of memory since the boot, in any cgroup.
std::optional<std::int64_t> oom_kills();

// The kernel's cached copies of files. Nothing here writes to a file, or needs root.

// The kernel counts the whole of a file that we neither own nor may write.
std::uint64_t cached_bytes(const std::vector<fs::path>& files);

// Pages that a process has mapped stay.
void drop_from_page_cache(const std::vector<fs::path>& files);

}  // namespace qualify::host
