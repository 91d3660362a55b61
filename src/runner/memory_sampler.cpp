#include "memory_sampler.hpp"

#include <condition_variable>
#include <mutex>
#include <nlohmann/json.hpp>

#include "qualify/evidence/layout.hpp"
#include "qualify/host/memory.hpp"

namespace qualify::runner {
namespace {

constexpr std::chrono::milliseconds sampling_period{250};
constexpr int samples_per_gpu_query = 4;

// A run of equal readings is kept as its first and last, so that a long, flat series stays short.
void add_reading(evidence::MemorySeries& series, std::int64_t at_ms, double mib) {
  const std::size_t size = series.mib.size();
  if (size >= 2 && series.mib[size - 1] == mib && series.mib[size - 2] == mib) {
    series.at_ms.back() = at_ms;
  } else {
    series.at_ms.push_back(at_ms);
    series.mib.push_back(mib);
  }
}

}  // namespace

MemorySampler::MemorySampler(Stage& stage, const std::vector<Server*>& servers) : stage_(stage) {
  for (const Server* server : servers) {
    if (!server->processes().empty()) {
      subjects_.push_back({server->profile().name, server->processes()});
    }
  }
  thread_ = std::jthread([this](const std::stop_token& stop) {
    std::mutex mutex;
    std::unique_lock lock(mutex);
    std::condition_variable_any stopped;
    for (int count = 0; !stop.stop_requested(); ++count) {
      sample(count % samples_per_gpu_query == 0);
      stopped.wait_for(lock, stop, sampling_period, [] { return false; });
    }
  });
}

void MemorySampler::sample(bool gpus_too) {
  namespace scope = evidence::memory_scope;
  for (Subject& subject : subjects_) {
    const auto add = [&](const char* measure, std::optional<std::uint64_t> amount, int per_mib) {
      if (amount) {
        evidence::MemorySeries& series = subject.series[measure];
        series.scope = measure;
        const std::uint64_t tenths = *amount * 10 / per_mib;
        add_reading(series, stage_.recorder.now_ms(), static_cast<double>(tenths) / 10);
      }
    };
    add(scope::host, host::resident_bytes(subject.processes), 1 << 20);
    if (gpus_too && !stage_.machine.gpus.empty()) {
      const host::GpuMemory gpu = host::gpu_memory(subject.processes);
      add(scope::gpu, gpu.processes_mib, 1);
      add(scope::whole_gpu, gpu.whole_mib, 1);
    }
  }
}

void MemorySampler::finish() {
  thread_.request_stop();
  thread_.join();
  sample(true);
  for (const Subject& subject : subjects_) {
    evidence::Json all = evidence::Json::array();
    for (const auto& [scope, series] : subject.series) {
      all.push_back(series);
    }
    stage_.recorder.record_file(evidence::layout::memory(subject.profile), all,
                                [&](evidence::FileReference file) {
                                  return evidence::MemoryObserved{subject.profile, std::move(file)};
                                });
  }
}

}  // namespace qualify::runner
