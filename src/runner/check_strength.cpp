// A campaign that looks stricter than it is would promote on nothing.
#include <array>
#include <cmath>
#include <nlohmann/json.hpp>

#include "qualify/runner/check.hpp"
#include "qualify/steps/kinds.hpp"
#include "qualify/steps/rounds.hpp"
#include "qualify/steps/shard.hpp"

namespace qualify::runner {
namespace {

using campaign::Range;

Range range_of(const campaign::Gate& gate, const campaign::Step* step) {
  if (step == nullptr) {
    return Range::positive;
  }
  std::vector<campaign::MetricKind> metrics = step->metrics();
  metrics.push_back({.name = "pass_rate", .range = Range::share});
  metrics.push_back({.name = "regressions", .range = Range::count});
  const Range range =
      std::ranges::find(metrics, gate.quantity(), &campaign::MetricKind::name)->range;
  // A shard's gates are judged on all the shards together.
  const bool unbounded = !gate.relative_to.empty() ||
                         (range == Range::count && !steps::shard_of(step->settings).is_whole());
  return unbounded && range != Range::any ? Range::positive : range;
}

void check_gate_can_fail(const campaign::LoadedCampaign& loaded, std::size_t index,
                         campaign::Complaints& complaints) {
  const campaign::Gate& gate = loaded.campaign.gates[index];
  const std::string where = fmt::format("/gate/{}", index);
  const campaign::Step* step = loaded.campaign.step(gate.step());
  const steps::Workload load =
      step == nullptr ? steps::Workload{} : steps::workload_of(*step, loaded.inputs);
  const Range range = range_of(gate, step);
  // A harness makes its own requests, and has as many cases as it turns out to.
  const bool is_counted = range == Range::count && load.requests > 0;
  const auto [count, remedy] =
      load.narrower_counts.contains(gate.quantity())
          ? load.narrower_counts.at(gate.quantity())
          : std::pair(load.attempts, std::string("lower the limit, or give the step more cases"));
  const double most =
      is_counted ? static_cast<double>(count) : (range == Range::share ? 1 : HUGE_VAL);
  if (range != Range::any && gate.at_least.value_or(0) <= 0 &&
      gate.at_most.value_or(most) >= most) {
    complaints.at_value(
        where + (gate.at_most ? "/at_most" : "/at_least"),
        fmt::format("this gate cannot fail: {} is never {}", gate.metric,
                    gate.at_most ? fmt::format("above {:g}", most) : "below 0"),
        is_counted && gate.at_most ? remedy : "set a limit that a bad candidate would miss");
  }
  const campaign::Value written = loaded.written["gate"].items()[index];
  for (const char* key : {"confidence", "floor", "margin"}) {
    if (gate.relative_to.empty() && written[key].present()) {
      complaints.at_key(fmt::format("{}/{}", where, key), "only a relative gate reads this",
                        R"(remove it, or add relative_to = "incumbent")");
    }
  }
  if (written["margin"].present() && !gate.relative_to.empty() &&
      (step == nullptr || (!step->goes_by_rounds && gate.quantity() != steps::max_rate_metric))) {
    complaints.at_key(where + "/margin",
                      "a step with a fixed count allows for no noise between launches",
                      "remove it, or give the campaign a budget and the step no requests");
  }
  if (gate.floor > 0 && gate.quantity() == "pass_rate") {
    complaints.at_key(where + "/floor", "a pass rate has no floor",
                      "remove it, and lower at_least");
  }
}

void check_limits_are_read(const campaign::Campaign& campaign, std::size_t index,
                           campaign::Complaints& complaints) {
  const campaign::Step& step = campaign.steps[index];
  std::map<std::string, std::vector<std::string>> metrics_by_key;
  for (const campaign::MetricKind& metric : step.metrics()) {
    if (!metric.limit_key.empty()) {
      metrics_by_key[metric.limit_key].push_back(step.id + "." + metric.name);
    }
  }
  for (const auto& [key, metrics] : metrics_by_key) {
    if (std::ranges::find_first_of(campaign.gates, metrics, {}, &campaign::Gate::metric) ==
        campaign.gates.end()) {
      complaints.at_key(fmt::format("/step/{}/{}", index, key), "no gate reads these limits",
                        fmt::format("add a gate on {}, or remove them", metrics.front()));
    }
  }
}

// Other spellings of one address are found by the gate, which sees the process.
void check_servers_differ(const campaign::LoadedCampaign& loaded,
                          const campaign::Profile& incumbent, campaign::Complaints& complaints) {
  const campaign::Value theirs = profile_table(loaded.data, incumbent);
  for (const campaign::Profile& profile : loaded.campaign.profiles) {
    const campaign::Value ours = profile_table(loaded.data, profile);
    const auto is_same = [&](const char* key) {
      return ours.json().value(key, Json()) == theirs.json().value(key, Json());
    };
    if (profile.role == campaign::Role::candidate && profile.launch == campaign::Launch::attached &&
        std::ranges::all_of(std::array{"url", "model", "thinking", "temperature", "top_p", "body"},
                            is_same) &&
        profile.way_in == incumbent.way_in) {
      complaints.at_value(loaded.access(profile).where + "/url",
                          "this is the incumbent, which would be tried against itself",
                          "give the candidate's url or command; or, if you mean it, set "
                          "self_comparison = true under [policy]");
    }
  }
}

}  // namespace

void check_strength(const campaign::LoadedCampaign& loaded) {
  const campaign::Campaign& campaign = loaded.campaign;
  campaign::Complaints complaints(loaded.source);
  for (std::size_t index = 0; index < campaign.gates.size(); ++index) {
    check_gate_can_fail(loaded, index, complaints);
  }
  for (std::size_t index = 0; index < campaign.steps.size(); ++index) {
    check_limits_are_read(campaign, index, complaints);
  }
  const campaign::Profile* incumbent = campaign.profile(campaign::incumbent_name);
  if (incumbent != nullptr && !campaign.allows_self_comparison) {
    check_servers_differ(loaded, *incumbent, complaints);
  }
  complaints.raise();
}

}  // namespace qualify::runner
