#include "measures.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "qualify/import/figures.hpp"
#include "qualify/stats/summary.hpp"
#include "qualify/steps/timings.hpp"

namespace qualify::steps::imported {
namespace {

using formats::Row;
using formats::Table;
namespace status = formats::status;

// As for a step of qualify's own, it is null if any request failed, and each request is charged a
// part of the time in proportion to its own duration.
Measure throughput_of(const Table& table) {
  Samples shares;
  double tokens = 0;
  double busy = 0;
  for (const Row& row : table.rows) {
    Figures figures = formats::figures_of(row);
    if (row.has_failed() || (!figures.empty() && !figures.contains("output_tokens"))) {
      return {};
    }
    if (!figures.empty()) {
      const double own_ms = std::max(figures["e2e_ms"], figures["last_token_ms"]);
      shares[row.number] = {figures["output_tokens"], own_ms};
      tokens += figures["output_tokens"];
      busy += own_ms;
    }
  }
  const double seconds = table.duration_ms.value_or(0) / 1e3;
  if (busy <= 0 || seconds <= 0) {
    return {};
  }
  for (auto& [number, share] : shares) {
    share.weight *= seconds / busy;
  }
  return {tokens / seconds, std::make_shared<const Samples>(std::move(shares))};
}

void measure_timings(const Table& table, Outcome& outcome) {
  Timings timings;
  for (const Row& row : table.rows) {
    timings.add(row.number, formats::figures_of(row));
  }
  timings.report("", figure_names(), outcome);
  // Most of these tools report p95.
  for (const std::string& name : figure_names()) {
    outcome.measures[fmt::format("{}.p95", name)] = {
        stats::percentile(timings.values(name), 95),
        outcome.measures[fmt::format("{}.p50", name)].samples, 95};
  }
  outcome.measures["throughput_tok_s"] = throughput_of(table);
  outcome.measures["unfinished"].value =
      std::ranges::count(table.rows, status::unfinished, &Row::status);
}

void measure_scores(const Table& table, Outcome& outcome) {
  std::map<std::string, Samples> scores;
  for (const Row& row : table.rows) {
    for (const auto& [name, score] : row.scores) {
      scores[name][row.number] = {score};
    }
  }
  for (const auto& [name, samples] : scores) {
    double total = 0;
    for (const auto& [number, share] : samples) {
      total += share.amount;
    }
    if (samples.size() == table.rows.size() && name != "pass_rate" && name != "regressions") {
      outcome.measures[name] = {total / static_cast<double>(samples.size()),
                                std::make_shared<const Samples>(samples)};
    }
  }
}

}  // namespace

void measure(const Table& table, Outcome& outcome) {
  measure_scores(table, outcome);
  if (outcome.measures.empty()) {
    measure_timings(table, outcome);
  }
}

}  // namespace qualify::steps::imported
