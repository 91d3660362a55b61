// A profile's memory, and whether it can be set against another's.
#include "qualify/base/basics.hpp"
#include "rules.hpp"

namespace qualify::decide {
namespace {

namespace scope = bundle::memory_scope;
using bundle::MemorySeries;

constexpr std::int64_t longest_spike_ms = 2000;  // or a tenth of the probes, if that is longer

const MemorySeries* series_of(const Evidence& run, const std::string& profile,
                              std::string_view wanted) {
  const auto* all = find_in(run.timeline.memory, profile);
  if (all == nullptr) {
    return nullptr;
  }
  const auto found = std::ranges::find(*all, wanted, &MemorySeries::scope);
  return found == all->end() || found->mib.empty() ? nullptr : &*found;
}

// The most telling measure that every profile has.
std::string_view common_scope(const Evidence& run) {
  const auto everyone_has = [&](std::string_view wanted) {
    return std::ranges::all_of(run.timeline.memory, [&](const auto& entry) {
      return series_of(run, entry.first, wanted) != nullptr;
    });
  };
  const bool each_alone = std::ranges::all_of(
      sittings(run.campaign), [](const auto& sitting) { return sitting.size() <= 1; });
  if (everyone_has(scope::gpu)) {
    return scope::gpu;
  }
  if (each_alone && everyone_has(scope::whole_gpu)) {
    return scope::whole_gpu;
  }
  return everyone_has(scope::proportional) ? scope::proportional : scope::host;
}

std::string describe_scope(std::string_view measured) {
  if (measured == scope::host) {
    return "the resident main memory of the server's processes";
  }
  if (measured == scope::proportional) {
    return "the proportional set size of the server's processes, in main memory";
  }
  return measured == scope::gpu ? "the GPU memory of the server's processes"
                                : "the memory in use on the whole of every GPU";
}

// The highest level that outlasted a spike, or was still held at the end.
double lasting_peak(const MemorySeries& series) {
  const std::size_t count = std::min(series.mib.size(), series.at_ms.size());
  double peak = series.mib.back();
  for (std::size_t first = 0; first < count; ++first) {
    const std::int64_t until =
        series.at_ms[first] +
        std::max(longest_spike_ms, (series.at_ms.back() - series.at_ms.front()) / 10);
    double level = series.mib[first];
    for (std::size_t next = first + 1; next < count && level > peak; ++next) {
      level = std::min(level, series.mib[next]);
      if (series.at_ms[next] >= until) {
        break;
      }
    }
    peak = std::max(peak, level);
  }
  return peak;
}

// What a profile's figure would be for a fresh server under the same probes, less any spike.
struct MemoryRange {
  double least = 0;
  double most = 0;
  std::string why;  // the two differ
};

MemoryRange range_of(const MemorySeries& series, const std::string& profile, bool peak) {
  const double most = peak ? std::ranges::max(series.mib) : series.mib.back();
  const double lasting = peak ? lasting_peak(series) : most;
  const double left_over = std::max(0.0, series.mib.front() - series.fresh_mib.value_or(0));
  MemoryRange range{std::max(lasting - left_over, std::min(lasting, series.fresh_mib.value_or(0))),
                    most};
  if (left_over > most - lasting) {
    range.why = fmt::format(
        "{} had served before the run, and up to {} MiB may be left from that; have qualify start "
        "both profiles, or make the candidate exclusive",
        the(profile), figure(left_over));
  } else {
    range.why = fmt::format("the peak of {} is one spike, above the {} MiB that it held",
                            the(profile), figure(lasting));
  }
  return range;
}

std::optional<std::int64_t> stated_kv_tokens(const Evidence& run, const std::string& profile) {
  const bundle::Identity* identity = run.timeline.identity(profile, bundle::moment::before);
  return identity == nullptr ? std::nullopt : identity->kv_tokens;
}

// Such an engine gives its cache whatever its weights leave. So a limit on memory says something
// only where the caches do not explain the result.
std::string cache_makes_up_for_it(const Evidence& run, const campaign::Gate& gate, bool passes) {
  constexpr double between_starts = 1.02;
  const auto ours =
      static_cast<double>(stated_kv_tokens(run, campaign::candidate_name).value_or(0));
  const auto theirs = static_cast<double>(stated_kv_tokens(run, gate.relative_to).value_or(0));
  if (!gate.at_most || ours * theirs == 0 ||
      (passes ? theirs / ours : ours / theirs) <= between_starts) {
    return "";
  }
  return fmt::format(
      "the engine fills its share of memory with KV cache, and the candidate's holds {} tokens "
      "against {}; gate {} in its place",
      ours, theirs, campaign::kv_tokens_metric);
}

}  // namespace

void measure_memory(const Evidence& run, Measures& measures) {
  const std::string_view measured = common_scope(run);
  bool any = false;
  for (const campaign::Profile& profile : run.campaign.profiles) {
    steps::Measure& peak = measures.by_profile[profile.name]["memory.peak_mib"];
    steps::Measure& after = measures.by_profile[profile.name]["memory.after_mib"];
    if (profile.name == campaign::candidate_name &&
        run.timeline.other_looks.contains(profile.name)) {
      peak.doubt = after.doubt =
          "its probes were interrupted, so its memory did not build up over all of them";
    }
    const bundle::StartupObserved logged = value_in(run.timeline.startups, profile.name);
    if (const auto stated = stated_kv_tokens(run, profile.name); stated || logged.kv_tokens) {
      measures.by_profile[profile.name][campaign::kv_tokens_metric].value =
          stated ? *stated : *logged.kv_tokens;
    }
    if (const MemorySeries* series = series_of(run, profile.name, measured)) {
      peak.value = std::ranges::max(series->mib);
      after.value = series->mib.back();
      any = true;
    }
  }
  if (any) {
    measures.note("memory_measure", "",
                  "memory is " + describe_scope(measured) +
                      ": peak_mib is the highest reading during the probes, after_mib the last");
  }
}

std::string unlike_memory(const Evidence& run, const campaign::Gate& gate) {
  const std::string_view measured = common_scope(run);
  const MemorySeries* our_series = series_of(run, campaign::candidate_name, measured);
  const MemorySeries* their_series = series_of(run, gate.relative_to, measured);
  // 0.1.0 did not record how fresh a server was, and its bundles decide as they did.
  if (gate.metric == campaign::kv_tokens_metric || our_series == nullptr ||
      their_series == nullptr || !our_series->fresh_mib || !their_series->fresh_mib) {
    return "";
  }
  if (measured == scope::host) {
    return "resident memory counts a page once for each worker, and the proportional set size of "
           "another user's processes cannot be read; run as that user, or as root";
  }
  const bool peak = gate.quantity() == "peak_mib";
  const MemoryRange candidate = range_of(*our_series, campaign::candidate_name, peak);
  const MemoryRange other = range_of(*their_series, gate.relative_to, peak);
  const bool surely_fails = (gate.at_most && candidate.least > *gate.at_most * other.most) ||
                            (gate.at_least && candidate.most < *gate.at_least * other.least);
  const bool may_fail = (gate.at_most && candidate.most > *gate.at_most * other.least) ||
                        (gate.at_least && candidate.least < *gate.at_least * other.most);
  if (surely_fails || !may_fail) {
    return cache_makes_up_for_it(run, gate, !may_fail);
  }
  return candidate.most - candidate.least > other.most - other.least ? candidate.why : other.why;
}

}  // namespace qualify::decide
