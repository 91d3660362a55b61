// anvil-serving.benchmark/v1. Later files add checks of each reply, under the same schema name.
#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "readers.hpp"

namespace qualify::formats {
namespace {

// A key of `metrics` is the first part, the statistic and the second part.
struct AnvilMetric {
  const char* before;
  const char* after;
  const char* figure;
};

constexpr std::array anvil_metrics = {AnvilMetric{"time_to_first_output_", "_ms", "ttfo_ms"},
                                      AnvilMetric{"ttft_", "_ms", "ttft_ms"},
                                      AnvilMetric{"e2e_", "_ms", "e2e_ms"},
                                      AnvilMetric{"generation_", "_ms", "generation_ms"},
                                      AnvilMetric{"mean_inter_token_latency_ms_", "", "itl_ms"},
                                      AnvilMetric{"decode_tok_s_", "", "decode_tok_s"},
                                      AnvilMetric{"effective_prefill_tok_s_", "", "prefill_tok_s"},
                                      AnvilMetric{"prompt_tokens_", "", "prompt_tokens"},
                                      AnvilMetric{"completion_tokens_", "", "output_tokens"}};

Row anvil_request(const Field& request, const Field& timing, const char* status) {
  Row row = request_row(request["request_index"].integer(), status);
  row.values = {{"ttfo_ms", timing["time_to_first_output_ms"].amount()}};
  for (const char* name : {"ttft_ms", "e2e_ms", "prompt_tokens", "output_tokens"}) {
    row.values[name] = timing[name].amount();
  }
  return row;
}

// Being listed among the timings does not make a reply eligible; its own checks do.
Row completed_request(const Field& request) {
  request["e2e_ms"].required();
  Row row = anvil_request(request, request, status::passed);
  for (const char* check : {"controlled_output", "request_canary"}) {
    if (request[check]["passed"].is(false) && request[check]["policy"].text() != "observe") {
      row.status = status::failed;
      row.cause = fmt::format("{}_failed", check);
    }
  }
  return row;
}

Row failed_request(const Field& request) {
  const Field timing = request["response_timing"];
  Row row = anvil_request(request, timing, timing.null() ? status::error : status::failed);
  row.cause = public_name(request.either("failure_class", "error_type").text());
  return row;
}

void add_anvil_summary(const Field& file, Table& table) {
  add_stated(table, file, "requests", {"attempts"});
  add_stated(table, file, "completed", {"passes"});
  add_stated(table, file, "failed", {"failures"});
  add_stated(table, file["metric_population"], "performance_eligible_requests", {"passes"});
  const Field metrics = file["metrics"];
  add_stated(table, metrics, "output_tokens", {"output_tokens.sum"});
  add_stated(table, metrics, "prompt_tokens", {"prompt_tokens.sum"});
  add_stated(table, metrics, "throughput_tok_s", {"throughput_tok_s"});
  for (const AnvilMetric& metric : anvil_metrics) {
    for (const char* statistic : {"mean", "min", "p25", "p50", "p75", "p90", "p95", "p99", "max"}) {
      add_stated(table, metrics, fmt::format("{}{}{}", metric.before, statistic, metric.after),
                 {fmt::format("{}.{}", metric.figure, statistic)});
    }
  }
}

}  // namespace

Table read_anvil_capacity(const Field& file) {
  Table table{"anvil-capacity", "capacity"};
  for (const char* key : {"concurrency", "context_tokens", "max_tokens", "response_words"}) {
    if (file.has(key)) {
      table.workload[key] = file[key].scalar();
    }
  }
  table.duration_ms = file["wall_clock_ms"].amount();
  for (const Field& request : file["request_timings"].required().items()) {
    table.rows.push_back(completed_request(request));
  }
  for (const Field& request : file["failures"].items()) {
    table.rows.push_back(failed_request(request));
  }
  std::ranges::stable_sort(table.rows, {}, &Row::number);
  if (file["performance_eligible"].is(false) && file["failures"].items().empty()) {
    table.defect = "the file marks its own timings as not eligible";
  }
  add_anvil_summary(file, table);
  return table;
}

}  // namespace qualify::formats
