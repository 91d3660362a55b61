// Facts about this machine. GPU facts come from `nvidia-smi`, so qualify needs no driver to start.
#pragma once

#include <fmt/chrono.h>
#include <sys/types.h>

#include <chrono>
#include <cstdint>
#include <ctime>
#include <optional>
#include <vector>

#include "qualify/base/basics.hpp"
#include "qualify/bundle/identity.hpp"
#include "qualify/bundle/snapshot.hpp"
#include "qualify/host/process.hpp"

namespace qualify::host {

// Sizes are empty where the driver does not report them, as on unified memory.
struct Gpu {
  std::string uuid;  // private
  std::string name;
  std::string driver;
  std::string compute_mode;
  std::optional<std::uint64_t> total_mib;
  std::optional<std::uint64_t> used_mib;
  std::optional<std::uint64_t> free_mib;
};

struct GpuProcess {
  pid_t pid = 0;
  std::string gpu_uuid;
  std::optional<std::uint64_t> used_mib;
};

inline constexpr std::chrono::seconds gpu_query_limit{10};

// Both are empty when nvidia-smi is not on PATH, fails or hangs.
std::vector<Gpu> query_gpus(std::chrono::milliseconds limit = gpu_query_limit);
std::vector<GpuProcess> query_gpu_processes(std::chrono::milliseconds limit = gpu_query_limit);

// Ask once a run: a query that times out later would otherwise look like drift.
bundle::MachineIdentity machine_identity();

std::string host_name();

// What an unprivileged writer can use at `path`, which need not exist yet.
std::uint64_t free_disk_bytes(const fs::path& path);

// Which GPUs a server uses, or would use.

// Every GPU that the command may get. CUDA numbers unlike GPUs otherwise than nvidia-smi does, so
// there an index in CUDA_VISIBLE_DEVICES rules none out, unless CUDA_DEVICE_ORDER is PCI_BUS_ID.
std::vector<Gpu> gpus_open_to(const Command& command);

// `server` is the incumbent's processes.
std::vector<bundle::GpuState> gpu_states(const std::vector<ProcessId>& server);

// The present time as RFC 3339, in UTC.
inline std::string timestamp() {
  return fmt::format("{:%FT%TZ}", fmt::gmtime(std::time(nullptr)));
}

}  // namespace qualify::host
