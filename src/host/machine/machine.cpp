#include "qualify/host/machine.hpp"

#include <sys/utsname.h>

#include <map>
#include <system_error>

#include "identity/process_view.hpp"
#include "process/procfs.hpp"
#include "qualify/base/basics.hpp"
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
  const auto mib = [](const std::string& text) { return parse_integer<std::uint64_t>(text); };
  return mapped(ask_nvidia_smi(query, limit), [&](const CsvRow& row) {
    return Gpu{row[0], row[1], row[2], row[3], mib(row[4]), mib(row[5]), mib(row[6])};
  });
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

std::vector<Gpu> gpus_open_to(const Command& command) {
  std::vector<Gpu> all = query_gpus();
  const ProcessView process = view_command(command);
  if (!process.environment.contains("CUDA_VISIBLE_DEVICES")) {
    return all;
  }
  const bool same_order =
      process.variable("CUDA_DEVICE_ORDER") == "PCI_BUS_ID" ||
      std::ranges::all_of(all, [&](const Gpu& gpu) { return gpu.name == all.front().name; });
  std::vector<Gpu> open;
  for (const std::string& entry : words_of(process.variable("CUDA_VISIBLE_DEVICES"), ", ")) {
    const auto index = parse_integer<std::size_t>(entry);
    if (index && !same_order) {
      return all;
    }
    const auto named = index
                           ? all.begin() + static_cast<std::ptrdiff_t>(std::min(*index, all.size()))
                           : std::ranges::find_if(
                                 all, [&](const Gpu& gpu) { return gpu.uuid.starts_with(entry); });
    // CUDA stops at an entry that names no GPU. Of a MIG instance, nvidia-smi gives no sizes.
    if (named == all.end()) {
      break;
    }
    open.push_back(*named);
  }
  return open;
}

std::vector<bundle::GpuState> gpu_states(const std::vector<ProcessId>& server) {
  const std::vector<Gpu> gpus = query_gpus();
  if (gpus.empty()) {
    return {};
  }
  const std::vector<GpuProcess> users = query_gpu_processes();
  const std::vector<ProcessId> tree = with_descendants(server);
  std::vector<bundle::GpuState> states;
  for (const Gpu& gpu : gpus) {
    bundle::GpuState& state =
        states.emplace_back(bundle::GpuState{gpu.compute_mode, gpu.total_mib, gpu.used_mib});
    for (const GpuProcess& user : users) {
      // During a kernel step, this very process has a context on the GPU.
      if (user.gpu_uuid != gpu.uuid || user.pid == own_process().pid) {
        continue;
      }
      if (has(tree, user.pid, &ProcessId::pid)) {
        state.held_by_incumbent = true;
      } else {
        ++state.other_processes;
      }
    }
  }
  return states;
}

}  // namespace qualify::host
