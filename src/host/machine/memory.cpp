#include "qualify/host/memory.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include "process/procfs.hpp"
#include "qualify/base/file.hpp"
#include "qualify/base/text.hpp"
#include "qualify/host/machine.hpp"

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

class ProportionalSize {
 public:
  // Takes one process's smaps, in which a line for each mapping is followed by its figures.
  void add(std::string_view smaps) {
    while (!smaps.empty()) {
      const std::string_view line = take_text_line(smaps);
      if (line.starts_with("Rss:")) {
        mapping_.resident = kib_in(line);
      } else if (line.starts_with("Pss:")) {
        mapping_.proportional = kib_in(line);
      } else if (line.starts_with("Anonymous:")) {
        end_mapping(kib_in(line));
      } else if (line.find('-') < line.find(' ')) {
        heading_ = words_of(line);
      }
    }
  }

  std::uint64_t bytes() const {
    std::uint64_t kib = anonymous_;
    // Workers may touch the same pages of a file, or each its own.
    for (const auto& [place, file] : files_) {
      kib += std::max(file.resident, file.proportional);
    }
    return kib << 10;
  }

 private:
  struct Sizes {
    std::uint64_t resident = 0;
    std::uint64_t proportional = 0;
  };

  static std::uint64_t kib_in(std::string_view line) {
    return parse_integer<std::uint64_t>(words_of(line).at(1)).value_or(0);
  }

  void end_mapping(std::uint64_t copied) {
    if (heading_.size() < 5 || heading_[4] == "0" || copied >= mapping_.resident) {
      anonymous_ += mapping_.proportional;
      return;
    }
    Sizes& file = files_[fmt::format("{} {} {}", heading_[2], heading_[3], heading_[4])];
    file.resident = std::max(file.resident, mapping_.resident);
    file.proportional += mapping_.proportional;
  }

  std::vector<std::string> heading_;  // addresses, access, offset, device, inode
  Sizes mapping_;
  std::uint64_t anonymous_ = 0;
  std::map<std::string, Sizes> files_;  // by offset, device and inode
};

// From a file with a name and a number on each line.
std::optional<std::int64_t> kernel_figure(const fs::path& file, std::string_view name) {
  const std::vector<std::string> words = words_of(read_or_empty(file));
  const auto found = std::ranges::find(words, name);
  return words.end() - found > 1 ? parse_integer<std::int64_t>(found[1]) : std::nullopt;
}

std::uint64_t cached_bytes_of(const fs::path& path) {
  const std::uint64_t size = fs::file_size(path);
  if (size == 0) {
    return 0;
  }
  const auto page = static_cast<std::uint64_t>(::sysconf(_SC_PAGESIZE));
  std::vector<unsigned char> pages((size + page - 1) / page);
  const File file(path, O_RDONLY);
  void* const mapping = ::mmap(nullptr, size, PROT_NONE, MAP_SHARED, file.descriptor(), 0);
  if (mapping == MAP_FAILED) {
    fail_to("map", path);
  }
  ::mincore(mapping, size, pages.data());
  ::munmap(mapping, size);
  return page * std::ranges::count_if(pages, [](unsigned char state) { return (state & 1) != 0; });
}

}  // namespace

HostMemory host_memory() {
  HostMemory memory{kernel_figure("/proc/meminfo", "MemFree:").value_or(0) / 1024,
                    kernel_figure("/proc/meminfo", "MemAvailable:").value_or(0) / 1024};
  if (const auto limit =
          parse_integer<std::int64_t>(trimmed(read_or_empty("/sys/fs/cgroup/memory.max")))) {
    const std::int64_t used = kernel_figure("/sys/fs/cgroup/memory.stat", "anon").value_or(0);
    memory.available_mib = std::min(memory.available_mib, (*limit - used) >> 20);
  }
  return memory;
}

std::uint64_t unshared_bytes(const std::vector<ProcessId>& roots) {
  std::uint64_t kib = 0;
  for (const ProcessId process : with_descendants(roots)) {
    kib += kernel_figure(proc_path(process.pid, "smaps_rollup"), "Pss_Anon:").value_or(0);
  }
  return kib << 10;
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

std::optional<std::uint64_t> proportional_bytes(const std::vector<ProcessId>& roots) {
  const std::vector<ProcessId> tree = with_descendants(roots);
  ProportionalSize size;
  for (const ProcessId process : tree) {
    const std::string smaps = read_or_empty(proc_path(process.pid, "smaps"));
    if (smaps.empty() && resident_bytes_of(process.pid) > 0) {
      // One process shares with nobody that counts.
      return tree.size() == 1 ? resident_bytes_of(process.pid) : std::nullopt;
    }
    size.add(smaps);
  }
  return size.bytes() == 0 ? std::nullopt : std::optional(size.bytes());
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
    if (has(tree, process.pid, &ProcessId::pid)) {
      add_known(memory.processes_mib, process.used_mib);
    }
  }
  return memory;
}

std::uint64_t cached_bytes(const std::vector<fs::path>& files) {
  std::uint64_t bytes = 0;
  for (const fs::path& path : files) {
    bytes += cached_bytes_of(path);
  }
  return bytes;
}

void drop_from_page_cache(const std::vector<fs::path>& files) {
  for (const fs::path& path : files) {
    const File file(path, O_RDONLY);
    // The pages of a file that was only just downloaded cannot go until they are written out.
    ::fdatasync(file.descriptor());
    ::posix_fadvise(file.descriptor(), 0, 0, POSIX_FADV_DONTNEED);
  }
}

}  // namespace qualify::host
