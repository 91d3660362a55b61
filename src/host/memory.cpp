#include "qualify/host/memory.hpp"

#include <unistd.h>

#include <algorithm>

#include "procfs.hpp"
#include "qualify/host/machine.hpp"
#include "text.hpp"

namespace qualify::host {
namespace {

// A total stays empty until some part of it is known.
void add_known(std::optional<std::uint64_t>& total, std::optional<std::uint64_t> part) {
  if (part) {
    total = total.value_or(0) + *part;
  }
}

std::optional<std::uint64_t> resident_bytes_of(pid_t pid) {
  const std::vector<std::string> sizes = words_of(read_or_empty(proc_path(pid, "statm")));
  const auto pages = sizes.size() > 1 ? parse_integer<std::uint64_t>(sizes[1]) : std::nullopt;
  return pages ? std::optional(*pages * ::sysconf(_SC_PAGESIZE)) : std::nullopt;
}

// From a file with a name and a number on each line.
std::optional<std::int64_t> kernel_figure(const char* file, std::string_view name) {
  const std::vector<std::string> words = words_of(read_or_empty(file));
  const auto found = std::ranges::find(words, name);
  return words.end() - found > 1 ? parse_integer<std::int64_t>(found[1]) : std::nullopt;
}

}  // namespace

HostMemory host_memory() {
  return {kernel_figure("/proc/meminfo", "MemFree:").value_or(0) / 1024,
          kernel_figure("/proc/meminfo", "MemAvailable:").value_or(0) / 1024};
}

std::optional<std::int64_t> oom_kills() {
  return kernel_figure("/proc/vmstat", "oom_kill");
}

std::optional<std::uint64_t> resident_bytes(const std::vector<ProcessId>& roots) {
  std::optional<std::uint64_t> total;
  for (const ProcessId process : with_descendants(roots)) {
    add_known(total, resident_bytes_of(process.pid));
  }
  return total;
}

GpuMemory gpu_memory(const std::vector<ProcessId>& roots) {
  GpuMemory memory;
  const std::vector<Gpu> gpus = query_gpus();
  if (gpus.empty()) {
    return memory;
  }
  for (const Gpu& gpu : gpus) {
    add_known(memory.whole_mib, gpu.used_mib);
  }
  const std::vector<ProcessId> tree = with_descendants(roots);
  for (const GpuProcess& process : query_gpu_processes()) {
    if (std::ranges::count(tree, process.pid, &ProcessId::pid) > 0) {
      add_known(memory.processes_mib, process.used_mib);
    }
  }
  return memory;
}

}  // namespace qualify::host
