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
  Number end;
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
  return {start.amount(), request["request_end_time"].amount(), std::move(row)};
}

// Later reports list the requests of the warm-up and the cool-down too. Like their summary, this
// keeps those that touch the measured time, and then widens that time to hold them whole.
void keep_measured_requests(const Field& benchmark, std::vector<StartedRow>& started,
                            Table& table) {
  const double from = *benchmark["start_time"].required().amount();
  const double until = *benchmark["end_time"].required().amount();
  const std::size_t left_out = std::erase_if(started, [&](const StartedRow& one) {
    return one.end && (*one.end < from || one.start.value_or(*one.end) > until);
  });
  if (left_out > 0) {
    table.remarks.push_back(
        fmt::format("{} requests of the warm-up and the cool-down are left out", left_out));
  }
  double first = from;
  double last = until;
  for (const StartedRow& one : started) {
    if (one.row.status == status::passed) {
      first = std::min(first, one.start.value_or(first));
      last = std::max(last, one.end.value_or(last));
    }
  }
  table.duration_ms = 1e3 * (last - first);
}

void add_guide_rows(const Field& benchmark, Table& table) {
  const Field requests = benchmark["requests"].required();
  std::vector<StartedRow> started;
  for (const auto& [key, status] : {std::pair{"successful", status::passed},
                                    {"errored", status::error},
                                    {"incomplete", status::unfinished}}) {
    for (const Field& request : requests[key].items()) {
      started.push_back(guide_request(request, status));
    }
  }
  if (benchmark.has("warmup_duration")) {
    keep_measured_requests(benchmark, started, table);
  }
  std::ranges::stable_sort(started, {}, &StartedRow::start);
  for (StartedRow& one : started) {
    add_request(std::move(one.row), table);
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
    if (!strategy["max_concurrency"].null()) {
      table.workload["max_concurrency"] = strategy["max_concurrency"].scalar();
    }
    table.duration_ms = scaled(benchmark["duration"].amount(), 1e3);
    add_guide_rows(benchmark, table);
    add_guide_summary(benchmark, table);
    tables.push_back(std::move(table));
  }
  return tables;
}

}  // namespace qualify::formats
