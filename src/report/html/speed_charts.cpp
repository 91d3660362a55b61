// How a step's timings are distributed, and how they change with the load.
#include <algorithm>
#include <array>
#include <charconv>
#include <set>

#include "chart.hpp"
#include "qualify/stats/summary.hpp"
#include "qualify/steps/rounds.hpp"
#include "run_parts.hpp"

namespace qualify::report::html {
namespace {

constexpr std::size_t most_distribution_steps = 100;

struct Quantity {
  const char* metric;
  const char* title;
  const char* unit;
};

constexpr std::array distributed = {Quantity{"ttft_ms.p50", "Time to first token", "ms"},
                                    Quantity{"e2e_ms.p50", "Whole request", "ms"},
                                    Quantity{"decode_tok_s.p50", "Decoding", "tokens a second"}};

constexpr std::array swept = {Quantity{"throughput_tok_s", "Throughput", "tokens a second"},
                              Quantity{"ttft_ms.p90", "Time to first token, p90", "ms"},
                              Quantity{"e2e_ms.p90", "Whole request, p90", "ms"}};

// A level of load, from the prefix of its metrics: "c4." or "r0.5.". A lone level has none.
struct Level {
  char loop = 0;
  double load = 0;
  std::string prefix;

  bool operator<(const Level& other) const {
    return std::tie(loop, load, prefix) < std::tie(other.loop, other.load, other.prefix);
  }
};

const char* load_unit(char loop) {
  return loop == 'c' ? "Requests at a time" : "Requests a second";
}

std::set<Level> levels_in(const OutcomesByProfile& outcomes) {
  constexpr std::string_view ending = "e2e_ms.p50";
  std::set<Level> levels;
  for (const auto& [profile, outcome] : outcomes) {
    for (const auto& [name, measure] : outcome.measures) {
      if (!name.ends_with(ending)) {
        continue;
      }
      Level level{.prefix = name.substr(0, name.size() - ending.size())};
      if (level.prefix.size() > 2) {
        level.loop = level.prefix.front();
        std::from_chars(&level.prefix[1], &level.prefix.back(), level.load);
      }
      levels.insert(level);
    }
  }
  return levels;
}

// As in the decision, part of a step gives no figure.
const steps::Measure* measure_in(const steps::Outcome& outcome, const std::string& name) {
  const steps::Measure* found = find_in(outcome.measures, name);
  return outcome.complete() && found != nullptr && found->value ? found : nullptr;
}

// Thinned to a bounded number of steps, of which the first and last are the extremes.
void add_distribution(const steps::Samples& samples, Series& series) {
  std::vector<double> values;
  for (const auto& [number, share] : samples) {
    values.push_back(share.amount);
  }
  std::ranges::sort(values);
  const std::size_t count = values.size();
  const std::size_t steps = std::min(count, most_distribution_steps);
  series.points.push_back({values.front(), 0});
  for (std::size_t step = 1; step <= steps; ++step) {
    const std::size_t rank = count * step / steps;
    if (steps == count) {
      series.points.push_back({values[rank - 1], series.points.back().y});
    }
    series.points.push_back(
        {values[rank - 1], 100 * static_cast<double>(rank) / static_cast<double>(count)});
  }
  series.remark = fmt::format("p50 {}, p90 {}, n = {}",
                              decide::figure(values[stats::nearest_rank(count, 50) - 1]),
                              decide::figure(values[stats::nearest_rank(count, 90) - 1]), count);
}

Html distributions_at(const campaign::Campaign& campaign, const OutcomesByProfile& outcomes,
                      const Level& level) {
  Html charts;
  for (const Quantity& quantity : distributed) {
    Chart drawn{quantity.title, quantity.unit, "% of requests at or below"};
    for (const auto& [profile, outcome] : outcomes) {
      const steps::Measure* measure = measure_in(outcome, level.prefix + quantity.metric);
      if (measure != nullptr && measure->samples) {
        drawn.series.push_back({profile, look_of(campaign, profile)});
        add_distribution(*measure->samples, drawn.series.back());
      }
    }
    charts += chart(drawn);
  }
  return figures(charts);
}

Html sweep_chart(const campaign::Campaign& campaign, const OutcomesByProfile& outcomes,
                 const std::set<Level>& levels, const Quantity& quantity) {
  Chart drawn{quantity.title, load_unit(levels.begin()->loop), quantity.unit, {}, true};
  for (const auto& [profile, outcome] : outcomes) {
    Series series{profile, look_of(campaign, profile)};
    for (const Level& level : levels) {
      if (const steps::Measure* measure = measure_in(outcome, level.prefix + quantity.metric)) {
        series.points.push_back({level.load, *measure->value});
      }
    }
    if (const steps::Measure* highest = measure_in(outcome, steps::max_rate_metric)) {
      series.remark = fmt::format("keeps the limits up to {}", decide::figure(*highest->value));
    } else if (series.points.size() < levels.size()) {
      series.remark = fmt::format("has no figure at {} of {} levels",
                                  levels.size() - series.points.size(), levels.size());
    }
    drawn.series.push_back(series);
  }
  return chart(drawn);
}

}  // namespace

Html distribution_charts(const campaign::Campaign& campaign, const OutcomesByProfile& outcomes) {
  Html shown;
  Html others;
  for (const Level& level : levels_in(outcomes)) {
    Html charts = distributions_at(campaign, outcomes, level);
    if (level.loop != 0 && !charts.empty()) {
      charts = aside(fmt::format("{}: {:g}", load_unit(level.loop), level.load)) + charts;
    }
    (shown.empty() ? shown : others) += charts;
  }
  return shown + folded("The other levels of load", others);
}

Html sweep_charts(const campaign::Campaign& campaign, const OutcomesByProfile& outcomes) {
  Html charts;
  for (const char loop : {'c', 'r'}) {
    std::set<Level> levels = levels_in(outcomes);
    std::erase_if(levels, [&](const Level& level) { return level.loop != loop; });
    for (const Quantity& quantity : swept) {
      charts += levels.size() > 1 ? sweep_chart(campaign, outcomes, levels, quantity) : Html{};
    }
  }
  return figures(charts);
}

}  // namespace qualify::report::html
