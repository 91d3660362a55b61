#include "qualify/host/machine.hpp"

#include <sys/utsname.h>

#include <map>
#include <system_error>

#include "process/procfs.hpp"
#include "qualify/base/text.hpp"

namespace qualify::host {
namespace {

using CsvRow = std::vector<std::string>;

// Lines with another number of columns, such as warnings, are dropped.
std::vector<CsvRow> ask_nvidia_smi(const std::string& query, std::chrono::milliseconds limit) {
  CommandResult result;
  try {
    result = capture_command({{"nvidia-smi", query, "--format=csv,noheader,nounits"}}, {limit});
  } catch (const std::system_error&) {
    return {};
  }
  // A card whose infoROM is corrupt goes on working, and is listed as usual.
  constexpr int corrupt_inforom = 14;
  const bool listed = result.succeeded() || result.status.code == corrupt_inforom;
  std::vector<CsvRow> rows;
  for (const std::string& line : split(listed ? result.output : "", '\n')) {
    CsvRow row = split(line, ',');
    std::ranges::transform(row, row.begin(), trim);
    if (row.size() == split(query, ',').size()) {
      rows.push_back(std::move(row));
    }
  }
  return rows;
}

utsname system_names() {
  utsname names{};
  ::uname(&names);
  return names;
}

std::string cpu_model() {
  std::map<std::string, std::string> facts;  // of the first core
  for (const std::string& line : split(read_or_empty("/proc/cpuinfo"), '\n')) {
    if (const std::size_t colon = line.find(':'); colon != std::string::npos) {
      facts.emplace(trim(line.substr(0, colon)), trim(line.substr(colon + 1)));
    }
  }
  if (facts.contains("model name")) {
    return facts["model name"];
  }
  // Arm gives numbers in place of a name.
  return trim(std::string(system_names().machine) + " " + facts["CPU implementer"] + " " +
              facts["CPU part"]);
}

}  // namespace

std::vector<Gpu> query_gpus(std::chrono::milliseconds limit) {
  const std::string query =
      "--query-gpu=uuid,name,driver_version,compute_mode,memory.total,memory.used,memory.free";
  std::vector<Gpu> gpus;
  for (const CsvRow& row : ask_nvidia_smi(query, limit)) {
    gpus.push_back({row[0], row[1], row[2], row[3], parse_integer<std::uint64_t>(row[4]),
                    parse_integer<std::uint64_t>(row[5]), parse_integer<std::uint64_t>(row[6])});
  }
  return gpus;
}

std::vector<GpuProcess> query_gpu_processes(std::chrono::milliseconds limit) {
  std::vector<GpuProcess> processes;
  for (const CsvRow& row : ask_nvidia_smi("--query-compute-apps=pid,gpu_uuid,used_memory", limit)) {
    if (const auto pid = parse_integer<pid_t>(row[0])) {
      processes.push_back({*pid, row[1], parse_integer<std::uint64_t>(row[2])});
    }
  }
  return processes;
}

bundle::MachineIdentity machine_identity() {
  bundle::MachineIdentity machine{.cpu = cpu_model()};
  for (const Gpu& gpu : query_gpus()) {
    machine.gpus.push_back(gpu.name);
    machine.driver = gpu.driver;
  }
  return machine;
}

std::string host_name() {
  return system_names().nodename;
}

std::uint64_t free_disk_bytes(const fs::path& path) {
  fs::path existing = fs::absolute(path);
  while (!fs::exists(existing)) {
    existing = existing.parent_path();
  }
  return fs::space(existing).available;
}

}  // namespace qualify::host
