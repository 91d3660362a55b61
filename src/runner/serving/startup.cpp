#include <fmt/core.h>

#include <algorithm>

#include "launcher.hpp"
#include "qualify/base/basics.hpp"
#include "qualify/bundle/records.hpp"
#include "qualify/host/machine.hpp"
#include "qualify/host/memory.hpp"
#include "server.hpp"

namespace qualify::runner {
namespace {

// The driver frees a stopped server's memory a moment after its processes have gone.
constexpr double seconds_for_memory_to_return = 3;

double mib_to_spare(const host::Gpu& gpu, double fraction) {
  return static_cast<double>(*gpu.free_mib) - fraction * static_cast<double>(*gpu.total_mib);
}

bool states_its_memory(const host::Gpu& gpu) {
  return gpu.free_mib && gpu.total_mib;
}

double free_mib_of(const std::vector<host::Gpu>& gpus) {
  if (gpus.empty() || !std::ranges::all_of(gpus, states_its_memory)) {
    return static_cast<double>(host::host_memory().available_mib);
  }
  double sum = 0;
  for (const host::Gpu& gpu : gpus) {
    sum += static_cast<double>(*gpu.free_mib);
  }
  return sum;
}

std::string why_not_idle(Server& server) {
  if (const std::optional<std::int64_t> busy = server.connection().requests_in_progress()) {
    return *busy > 0 ? "it had requests in progress" : "";
  }
  // Nobody else knows the port that was chosen for a child.
  return server.access().url.empty() ? "" : "it has no gauge to show that it is idle";
}

}  // namespace

Startup::Startup(RunContext& context, const campaign::Profile& profile, host::Command command,
                 std::uint64_t weight_bytes)
    : context_(context),
      profile_(profile),
      command_(std::move(command)),
      weights_mib_(static_cast<double>(weight_bytes) / (1 << 20)),
      oom_kills_(host::oom_kills()) {}

void Startup::require_room() {
  const std::optional<double> fraction = profile_.gpu_memory_fraction;
  std::optional<host::Gpu> roomiest;
  const bool fits = context_.wait_until(seconds_for_memory_to_return, [&] {
    const std::vector<host::Gpu> gpus =
        context_.machine.gpus.empty() ? std::vector<host::Gpu>() : host::gpus_open_to(command_);
    free_mib_ = free_mib_of(gpus);
    if (!fraction || gpus.empty() || !std::ranges::all_of(gpus, states_its_memory)) {
      return true;
    }
    roomiest =
        std::ranges::max(gpus, {}, [&](const auto& gpu) { return mib_to_spare(gpu, *fraction); });
    return mib_to_spare(*roomiest, *fraction) >= 0;
  });
  if (!fits) {
    const double total_gib = static_cast<double>(*roomiest->total_mib) / 1024;
    throw TrialFailure(
        {profile_.name, bundle::cause::device_reservation,
         fmt::format("was not started: a memory fraction of {} of {:.2f} GiB asks for {:.2f} GiB, "
                     "and {:.2f} GiB is free. This says nothing on whether its weights and KV "
                     "cache would fit",
                     *fraction, total_gib, *fraction * total_gib,
                     static_cast<double>(*roomiest->free_mib) / 1024)});
  }
}

std::optional<protocol::StartupFailure> Startup::conclude(std::string_view log) const {
  using protocol::StartupFailure;
  protocol::StartupFacts facts = protocol::read_startup_log(log);
  context_.recorder.record(bundle::StartupObserved{
      profile_.name, free_mib_, facts.weights_mib, facts.kv_mib, facts.kv_tokens,
      facts.offloaded_mib, facts.gpu_layers, facts.total_layers});
  // The kernel's killer leaves nothing in the server's log.
  if (!facts.failure && host::oom_kills() > oom_kills_) {
    facts.failure = StartupFailure::out_of_memory;
  }
  if (facts.failure == StartupFailure::out_of_memory && free_mib_ && weights_mib_ > *free_mib_ &&
      !facts.weights_mib) {
    return StartupFailure::weights_do_not_fit;
  }
  return facts.failure;
}

void reclaim_page_cache(RunContext& context, Server& server) {
  const campaign::Profile& profile = server.profile();
  if (!profile.reclaim_delay) {
    return;
  }
  bundle::PageCacheReclaimed record{profile.name, why_not_idle(server)};
  if (!record.skipped_because.empty()) {
    context.recorder.record(record);
    return;
  }
  context.progress.begin("Reclaiming the page cache of " + profile.name);
  std::vector<fs::path> files;
  for (const fs::path& declared : server.access().files) {
    append(files, host::expand_files(declared));
  }
  const auto cached_mib = [&] {
    return static_cast<std::int64_t>(host::cached_bytes(files) >> 20);
  };
  record.cached_before_mib = cached_mib();
  record.free_before_mib = host::host_memory().free_mib;
  host::drop_from_page_cache(files);

  context.wait_until(*profile.reclaim_delay, [] { return false; });
  record.cached_later_mib = cached_mib();
  record.free_later_mib = host::host_memory().free_mib;
  record.ready_later = server.connection().ready();
  context.recorder.record(record);
  if (!record.ready_later) {
    throw TrialFailure({profile.name, bundle::cause::unwell_after_reclaim,
                        "was no longer healthy after its page cache was reclaimed"});
  }
}

}  // namespace qualify::runner
