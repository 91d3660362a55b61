#include <condition_variable>
#include <mutex>
#include <nlohmann/json.hpp>

#include "qualify/base/basics.hpp"
#include "qualify/bundle/layout.hpp"
#include "qualify/host/memory.hpp"
#include "server.hpp"

namespace qualify::runner {
namespace {

constexpr std::chrono::milliseconds sampling_period{250};
constexpr int samples_per_gpu_query = 4;

// A run of equal readings is kept as its first and last, so that a long, flat series stays short.
void add_reading(bundle::MemorySeries& series, std::int64_t at_ms, double mib) {
  const std::size_t size = series.mib.size();
  if (size >= 2 && series.mib[size - 1] == mib && series.mib[size - 2] == mib) {
    series.at_ms.back() = at_ms;
  } else {
    series.at_ms.push_back(at_ms);
    series.mib.push_back(mib);
  }
}

Json list_of(const std::map<std::string, bundle::MemorySeries>& by_scope) {
  return mapped(by_scope, [](const auto& entry) { return entry.second; });
}

}  // namespace

std::string peaks_file(const std::string& profile) {
  return bundle::layout::memory(profile + ".peaks");
}

void record_memory(Recorder& recorder, const std::string& profile, const Json& series) {
  recorder.record_file(bundle::layout::memory(profile), series, bundle::MemoryObserved{profile});
  recorder.write([&] { fs::remove(recorder.bundle().folder() / peaks_file(profile)); });
}

MemorySampler::MemorySampler(RunContext& context, const std::vector<Server*>& servers)
    : context_(context) {
  for (const Server* server : servers) {
    // An unbound server that has the machine to itself still shows in the whole GPU's memory. That
    // is too loose to pass a gate on, so it is read only where the run is blocked anyway.
    if (!server->processes().empty() ||
        (server->profile().exclusive && !context.machine.gpus.empty() &&
         !context.plan.campaign.declared_identity_suffices)) {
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
  namespace scope = bundle::memory_scope;
  for (Subject& subject : subjects_) {
    bool new_peak = false;
    const auto add = [&](const char* measure, std::optional<std::uint64_t> amount, int per_mib) {
      if (amount) {
        bundle::MemorySeries& series = subject.series[measure];
        series.scope = measure;
        const std::uint64_t tenths = *amount * 10 / per_mib;
        add_reading(series, context_.recorder.now_ms(), static_cast<double>(tenths) / 10);
        if (bundle::MemorySeries& peak = subject.peaks[measure];
            peak.mib.empty() || series.mib.back() > peak.mib.back()) {
          peak = {measure, {series.at_ms.back()}, {series.mib.back()}};
          new_peak = true;
        }
      }
    };
    add(scope::host, host::resident_bytes(subject.processes), 1 << 20);
    if (gpus_too && !context_.machine.gpus.empty()) {
      const host::GpuMemory gpu = host::gpu_memory(subject.processes);
      add(scope::gpu, gpu.processes_mib, 1);
      add(scope::whole_gpu, gpu.whole_mib, 1);
    }
    if (new_peak) {
      save_peaks(subject);
    }
  }
}

void MemorySampler::save_peaks(const Subject& subject) const {
  try {
    context_.recorder.bundle().write(peaks_file(subject.profile), list_of(subject.peaks).dump());
  } catch (const std::system_error&) {
    return;  // the trial's own next write will meet the same fault, and end it
  }
}

void MemorySampler::finish() {
  thread_.request_stop();
  thread_.join();
  sample(true);
  for (const Subject& subject : subjects_) {
    record_memory(context_.recorder, subject.profile, list_of(subject.series));
  }
}

steps::Vitals read_vitals(const Server& server, const RunContext& context) {
  const std::vector<host::ProcessId>& processes = server.processes();
  if (processes.empty()) {
    return {};
  }
  steps::Vitals vitals{std::ranges::all_of(processes, host::is_running)};
  if (const auto bytes = host::resident_bytes(processes)) {
    vitals.host_kib = *bytes >> 10;
  }
  if (!context.machine.gpus.empty()) {
    if (const auto mib = host::gpu_memory(processes).processes_mib) {
      vitals.gpu_kib = *mib << 10;
    }
  }
  return vitals;
}

}  // namespace qualify::runner
