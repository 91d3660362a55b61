#include "qualify/base/basics.hpp"
#include "qualify/bundle/records.hpp"
#include "qualify/host/memory.hpp"
#include "server.hpp"

namespace qualify::runner {
namespace {

std::string why_not_idle(Server& server) {
  if (const std::optional<std::int64_t> busy = server.connection().requests_in_progress()) {
    return *busy > 0 ? "it had requests in progress" : "";
  }
  // Nobody else knows the port that was chosen for a child.
  return server.access().url.empty() ? "" : "it has no gauge to show that it is idle";
}

}  // namespace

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
    std::ranges::copy(host::expand_files(declared), std::back_inserter(files));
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
