#include <algorithm>

#include "judgement.hpp"

namespace qualify::decide {
namespace {

namespace scope = bundle::memory_scope;

const bundle::MemorySeries* series_of(const std::vector<bundle::MemorySeries>& all,
                                      std::string_view wanted) {
  const auto found = std::ranges::find(all, wanted, &bundle::MemorySeries::scope);
  return found == all.end() || found->mib.empty() ? nullptr : &*found;
}

// Like is compared with like: the most telling measure that every profile has.
std::string_view common_scope(const Judgement& judgement) {
  const auto everyone_has = [&](std::string_view wanted) {
    return std::ranges::all_of(judgement.timeline.memory, [&](const auto& entry) {
      return series_of(entry.second, wanted) != nullptr;
    });
  };
  const bool each_alone = std::ranges::all_of(
      sittings(judgement.campaign), [](const auto& sitting) { return sitting.size() <= 1; });
  if (everyone_has(scope::gpu)) {
    return scope::gpu;
  }
  return each_alone && everyone_has(scope::whole_gpu) ? scope::whole_gpu : scope::host;
}

std::string describe_scope(std::string_view measured) {
  if (measured == scope::host) {
    return "the resident main memory of the server's processes";
  }
  return measured == scope::gpu ? "the GPU memory of the server's processes"
                                : "the memory in use on the whole of every GPU";
}

}  // namespace

void measure_memory(Judgement& judgement) {
  const std::string_view measured = common_scope(judgement);
  bool any = false;
  for (const campaign::Profile& profile : judgement.campaign.profiles) {
    steps::Measure& peak = judgement.measures[profile.name]["memory.peak_mib"];
    steps::Measure& after = judgement.measures[profile.name]["memory.after_mib"];
    const auto found = judgement.timeline.memory.find(profile.name);
    if (found == judgement.timeline.memory.end()) {
      continue;
    }
    if (const bundle::MemorySeries* series = series_of(found->second, measured)) {
      peak.value = std::ranges::max(series->mib);
      after.value = series->mib.back();
      any = true;
    }
  }
  if (any) {
    judgement.note("memory_measure", "",
                   "memory is " + describe_scope(measured) +
                       ": peak_mib is the highest reading during the probes, after_mib the last");
  }
}

}  // namespace qualify::decide
