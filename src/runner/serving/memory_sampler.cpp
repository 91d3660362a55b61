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
// Reading page tables holds up the server that is being timed, so it gets this part of the time.
constexpr int rest_per_page_table_read = 100;

using Readings = std::map<std::string, double>;  // by scope, in MiB to a tenth

void add_known(Readings& readings, const char* scope, std::optional<std::uint64_t> bytes) {
  if (bytes) {
    const std::uint64_t tenths = *bytes * 10 >> 20;
    readings[scope] = static_cast<double>(tenths) / 10;
  }
}

Readings gpu_readings(const std::vector<host::ProcessId>& processes) {
  const host::GpuMemory gpu = host::gpu_memory(processes);
  Readings readings;
  for (const auto& [scope, mib] : {std::pair{bundle::memory_scope::gpu, gpu.processes_mib},
                                   std::pair{bundle::memory_scope::whole_gpu, gpu.whole_mib}}) {
    if (mib) {
      readings[scope] = static_cast<double>(*mib);
    }
  }
  return readings;
}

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

void record_fresh_memory(RunContext& context, const Server& server) {
  std::vector<bundle::MemorySeries> series;
  Readings readings = context.machine.gpus.empty() ? Readings() : gpu_readings(server.processes());
  add_known(readings, bundle::memory_scope::proportional,
            host::proportional_bytes(server.processes()));
  for (const auto& [scope, mib] : readings) {
    series.push_back({.scope = scope, .fresh_mib = mib});
  }
  const std::string& profile = server.profile().name;
  context.recorder.record_file(bundle::layout::memory(profile + ".fresh"), series,
                               bundle::MemoryObserved{profile});
}

MemorySampler::MemorySampler(RunContext& context, const std::vector<Server*>& servers)
    : context_(context) {
  for (const Server* server : servers) {
    // An unbound server that has the machine to itself still shows in the whole GPU's memory. That
    // is too loose to pass a gate on, so it is read only where the run is blocked anyway.
    if (!server->processes().empty() ||
        (server->profile().exclusive && !context.machine.gpus.empty() &&
         !context.plan.campaign.declared_identity_suffices)) {
      subjects_.push_back({server->profile().name, server->processes(), server->is_launched()});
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

std::optional<std::uint64_t> MemorySampler::Subject::proportional_bytes(std::uint64_t resident) {
  const auto began = std::chrono::steady_clock::now();
  // A rise of a fiftieth is not to be missed for the sake of a rest.
  if (began < page_tables_due && resident <= resident_at_last_read + resident_at_last_read / 50) {
    return std::nullopt;
  }
  const std::optional<std::uint64_t> bytes = host::proportional_bytes(processes);
  resident_at_last_read = resident;
  page_tables_due = began + rest_per_page_table_read * (std::chrono::steady_clock::now() - began);
  return bytes;
}

void MemorySampler::sample(bool gpus_too) {
  for (Subject& subject : subjects_) {
    Readings readings;
    const std::optional<std::uint64_t> resident = host::resident_bytes(subject.processes);
    add_known(readings, bundle::memory_scope::host, resident);
    add_known(readings, bundle::memory_scope::proportional,
              subject.proportional_bytes(resident.value_or(0)));
    if (gpus_too && !context_.machine.gpus.empty()) {
      readings.merge(gpu_readings(subject.processes));
    }
    bool new_peak = false;
    for (const auto& [scope, mib] : readings) {
      const bundle::MemorySeries first{.scope = scope, .fresh_mib = subject.fresh ? mib : 0};
      bundle::MemorySeries& series = subject.series.try_emplace(scope, first).first->second;
      add_reading(series, context_.recorder.now_ms(), mib);
      if (bundle::MemorySeries& peak = subject.peaks[scope];
          peak.mib.empty() || mib > peak.mib.back()) {
        peak = {scope, {series.at_ms.back()}, {mib}, series.fresh_mib};
        new_peak = true;
      }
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
  for (Subject& subject : subjects_) {
    subject.page_tables_due = {};
  }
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
