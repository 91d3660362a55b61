#include "identity/process_view.hpp"
#include "qualify/base/basics.hpp"
#include "qualify/base/text.hpp"
#include "qualify/host/machine.hpp"

namespace qualify::host {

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

std::optional<double> stated_gpu_memory_fraction(const Command& command) {
  std::optional<double> stated;
  const ProcessView process = view_command(command);
  for (const auto& [name, value] : process.command_line.arguments) {
    double fraction = 0;
    if (name == "--gpu-memory-utilization" &&
        std::from_chars(value.data(), value.data() + value.size(), fraction).ec == std::errc()) {
      stated = fraction;
    }
  }
  return stated;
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
      // The kernel steps leave this very process with a context on the GPU.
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
