// Which GPUs a server uses, or would use.
#pragma once

#include <optional>
#include <vector>

#include "qualify/evidence/snapshot.hpp"
#include "qualify/host/machine.hpp"
#include "qualify/host/process.hpp"

namespace qualify::host {

// Every GPU that the command may get. CUDA numbers unlike GPUs otherwise than nvidia-smi does, so
// there an index in CUDA_VISIBLE_DEVICES rules none out, unless CUDA_DEVICE_ORDER is PCI_BUS_ID.
std::vector<Gpu> gpus_open_to(const Command& command);

// The value of vLLM's --gpu-memory-utilization, in any spelling.
std::optional<double> stated_gpu_memory_fraction(const Command& command);

// `server` is the incumbent's processes.
std::vector<evidence::GpuState> gpu_states(const std::vector<ProcessId>& server);

}  // namespace qualify::host
