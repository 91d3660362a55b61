// GuideLLM's benchmarks.json. Later layouts keep a request's times under info.timings.
#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "readers.hpp"

namespace qualify::formats {
namespace {

struct GuideMetric {
  const char* key;
  const char* figure;
  const char* rule = rule::nearest_rank;
  double factor = 1;
};

constexpr std::array guide_metrics = {
    GuideMetric{"time_to_first_token_ms", "ttft_ms"},
    GuideMetric{"request_latency", "e2e_ms", rule::nearest_rank, 1e3},
    GuideMetric{"inter_token_latency_ms", "itl_ms", rule::token_weighted},
    GuideMetric{"prompt_token_count", "prompt_tokens"},
    GuideMetric{"output_token_count", "output_tokens"}};

struct StartedRow {
  Number start;
  Row row;
};

StartedRow guide_request(const Field& request, const char* status) {
  const Field times = request.has("info") ? request["info"]["timings"] : request;
  const Field start = times.either("start_time", "request_start");
  const auto since_start = [&](const Field& time) -> Number {
    if (time.null() || start.null()) {
      return std::nullopt;
    }
    if (time.amount() < start.amount()) {
      time.refuse("is before the start of its request");
    }
    return 1e3 * (*time.amount() - *start.amount());
  };
  Row row{.status = status};
  if (row.status == status::passed) {
    start.required();
  }
  row.values = {
      {"ttft_ms", since_start(times.either("first_token_time", "first_token_iteration"))},
      {"last_token_ms", since_start(times.either("last_token_time", "last_token_iteration"))},
      {"e2e_ms", since_start(times.either("end_time", "request_end"))},
      {"prompt_tokens", request["prompt_tokens"].amount()},
      {"output_tokens", request["output_tokens"].amount()}};
  return {start.amount(), row};
}

void add_guide_rows(const Field& requests, Table& table) {
  std::vector<StartedRow> started;
  for (const auto& [key, status] : {std::pair{"successful", status::passed},
                                    {"errored", status::error},
                                    {"incomplete", status::unfinished}}) {
    for (const Field& request : requests[key].items()) {
      started.push_back(guide_request(request, status));
    }
  }
  std::ranges::stable_sort(started, {}, &StartedRow::start);
  for (const auto& [start, row] : started) {
    table.rows.push_back(request_row(table.rows.size(), row.status.c_str()));
    table.rows.back().values = row.values;
  }
}

void add_guide_summary(const Field& benchmark, Table& table) {
  const Field metrics = benchmark["metrics"];
  const Field totals = (benchmark.has("request_totals") ? benchmark : metrics)["request_totals"];
  add_stated(table, totals, "total", {"attempts"});
  add_stated(table, totals, "successful", {"passes"});
  add_stated(table, totals, "errored", {"failures"});
  add_stated(table, totals, "incomplete", {"unfinished"});
  add_stated(table, metrics["output_tokens_per_second"]["successful"], "mean",
             {"throughput_tok_s"});
  for (const GuideMetric& metric : guide_metrics) {
    const Field figures = metrics[metric.key]["successful"];
    const std::size_t first = table.summary.size();
    for (const std::string_view statistic :
         {"mean", "min", "p25", "p50", "p75", "p90", "p95", "p99", "max"}) {
      add_stated(table, statistic.starts_with('p') ? figures["percentiles"] : figures, statistic,
                 {.figure = fmt::format("{}.{}", metric.figure, statistic), .rule = metric.rule});
    }
    for (std::size_t index = first; index < table.summary.size(); ++index) {
      table.summary[index].value = scaled(table.summary[index].value, metric.factor);
    }
  }
}

}  // namespace

bool is_guidellm(const Field& record) {
  return record.has("benchmarks");
}

std::vector<Table> read_guidellm(const Field& record) {
  std::vector<Table> tables;
  for (const Field& benchmark : record["benchmarks"].items()) {
    Table table{"guidellm", "capacity"};
    const Field strategy = benchmark.either("args", "config")["strategy"];
    table.workload = {{"strategy", strategy["type_"].scalar()},
                      {"rate", strategy["rate"].scalar()},
                      {"streams", strategy["streams"].scalar()}};
    table.duration_ms = scaled(benchmark["duration"].amount(), 1e3);
    add_guide_rows(benchmark["requests"].required(), table);
    add_guide_summary(benchmark, table);
    tables.push_back(std::move(table));
  }
  return tables;
}

}  // namespace qualify::formats
