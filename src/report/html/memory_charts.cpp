#include <algorithm>
#include <array>

#include "chart.hpp"
#include "run_parts.hpp"

namespace qualify::report::html {
namespace {

constexpr std::size_t most_memory_buckets = 150;

// Each stretch keeps its lowest and its highest reading, so that thinning loses no peak.
Series thinned(const bundle::MemorySeries& memory, Series series) {
  const std::size_t count = std::min(memory.mib.size(), memory.at_ms.size());
  const std::size_t buckets = std::min(count, most_memory_buckets);
  const double* readings = memory.mib.data();
  for (std::size_t bucket = 0; bucket < buckets; ++bucket) {
    const auto [lowest, highest] = std::minmax_element(readings + count * bucket / buckets,
                                                       readings + count * (bucket + 1) / buckets);
    for (const double* reading : std::set{lowest, highest}) {
      series.points.push_back(
          {static_cast<double>(memory.at_ms[reading - readings]) / 1e3, *reading});
    }
  }
  if (count > 0) {
    series.remark = fmt::format("peak {}, last {}", decide::figure(std::ranges::max(memory.mib)),
                                decide::figure(memory.mib.back()));
  }
  return series;
}

}  // namespace

Html memory_charts(const decide::StoredRun& run) {
  namespace scope = bundle::memory_scope;
  const bool proportional = std::ranges::all_of(run.timeline.memory, [](const auto& entry) {
    return has(entry.second, scope::proportional, &bundle::MemorySeries::scope);
  });
  const std::array scopes = {
      std::pair{scope::gpu, "GPU memory of its processes"},
      std::pair{scope::whole_gpu, "Memory in use on the whole GPUs"},
      std::pair{proportional ? scope::proportional : scope::host, "Main memory of its processes"}};
  Html charts;
  for (const auto& [measured, title] : scopes) {
    Chart drawn{.title = title, .x_label = "seconds into the run", .y_label = "MiB"};
    drawn.x_from_zero = true;
    for (const auto& [profile, all] : run.timeline.memory) {
      const auto memory = std::ranges::find(all, measured, &bundle::MemorySeries::scope);
      if (memory != all.end() && !memory->mib.empty()) {
        drawn.series.push_back(thinned(*memory, {profile, look_of(run.plan.campaign, profile)}));
      }
    }
    charts += chart(drawn);
  }
  return figures(charts);
}

}  // namespace qualify::report::html
