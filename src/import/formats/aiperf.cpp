// AIPerf's profile_export.jsonl, with its summary profile_export_aiperf.json.
#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <limits>

#include "readers.hpp"

namespace qualify::formats {
namespace {

constexpr std::array aiperf_metrics = {
    std::pair{"ttft", "ttft_ms"},
    std::pair{"time_to_first_token", "ttft_ms"},
    std::pair{"request_latency", "e2e_ms"},
    std::pair{"inter_token_latency", "itl_ms"},
    std::pair{"inter_chunk_latency", "gap_ms"},
    std::pair{"output_token_throughput_per_user", "decode_tok_s"},
    std::pair{"input_sequence_length", "prompt_tokens"},
    std::pair{"output_sequence_length", "output_tokens"}};

Field in_milliseconds(const Field& metric) {
  if (metric.has("unit") && metric["unit"].text() != "ms") {
    metric["unit"].refuse("must be \"ms\"");
  }
  return metric["value"];
}

// In nanoseconds, which pass 2^53, and so are kept whole.
std::int64_t start_of(const Field& record) {
  return record["metadata"].either("request_start_ns", "timestamp_ns").integer();
}

std::int64_t end_of(const Field& record) {
  const Field metrics = record["metrics"];
  return metrics.has("max_response_timestamp")
             ? metrics["max_response_timestamp"]["value"].integer()
             : record["metadata"]["request_end_ns"].integer();
}

Row aiperf_request(const Field& record) {
  const Field metrics = record["metrics"];
  if (!record["error"].null() || !metrics.has("request_latency")) {
    return {.status = status::error, .cause = public_name(record["error"]["type"].text())};
  }
  Row row{.status = status::passed};
  row.values = {
      {"ttft_ms", in_milliseconds(metrics.either("ttft", "time_to_first_token")).amount()},
      {"e2e_ms", in_milliseconds(metrics["request_latency"]).amount()},
      {"prompt_tokens", metrics["input_sequence_length"]["value"].amount()},
      {"output_tokens", metrics["output_sequence_length"]["value"].amount()}};
  for (const Field& gap : in_milliseconds(metrics["inter_chunk_latency"]).items()) {
    row.gaps_ms.push_back(*gap.required().amount());
  }
  return row;
}

// Later versions describe the load as a list of phases.
void add_aiperf_phases(const Field& phases, Table& table) {
  std::size_t count = 0;
  for (const Field& phase : phases.items()) {
    if (phase.either("kind", "name").text() == "warmup" || phase["exclude_from_results"].is(true)) {
      continue;
    }
    const std::string suffix = ++count == 1 ? "" : fmt::format("_{}", count);
    for (const auto& [key, name] : {std::pair{"concurrency", "concurrency"},
                                    {"rate", "request_rate"},
                                    {"type", "arrivals"},
                                    {"users", "users"}}) {
      table.workload[name + suffix] = phase[key].scalar();
    }
  }
  table.workload["phases"] = static_cast<double>(count);
}

void add_aiperf_summary(const Field& summary, Table& table) {
  const Field metrics = summary.has("records") ? summary["records"] : summary;
  for (const char* key : {"concurrency", "request_rate"}) {
    table.workload[key] = summary["input_config"]["loadgen"][key].scalar();
  }
  if (summary["input_config"].has("phases")) {
    add_aiperf_phases(summary["input_config"]["phases"], table);
  }
  if (summary["is_complete"].is(false)) {
    table.defect = "the summary says that the results are not complete";
  }
  if (summary["was_cancelled"].is(true)) {
    table.defect = "the benchmark was cancelled";
  }
  if (const Number passes = metrics["request_count"]["avg"].amount()) {
    const double failures = metrics["error_request_count"]["avg"].amount().value_or(0);
    table.summary = {{"attempts", *passes + failures}, {"passes", passes}, {"failures", failures}};
  }
  add_stated(table, metrics["total_isl"], "avg", {"prompt_tokens.sum"});
  add_stated(table, metrics["total_osl"], "avg", {"output_tokens.sum"});
  add_stated(table, metrics["output_token_throughput"], "avg", {"throughput_tok_s"});
  add_stated(table, metrics["request_throughput"], "avg", {"throughput_req_s"});
  for (const auto& [key, figure] : aiperf_metrics) {
    for (const std::string_view statistic :
         {"avg", "min", "p25", "p50", "p75", "p90", "p95", "p99", "max"}) {
      add_stated(table, metrics[key], statistic,
                 {.figure = fmt::format("{}.{}", figure, statistic == "avg" ? "mean" : statistic),
                  .rule = rule::linear});
    }
  }
}

}  // namespace

bool is_aiperf_row(const Field& record) {
  return record.has("metrics") &&
         (record["metadata"].has("timestamp_ns") || record["metadata"].has("request_start_ns"));
}

bool is_aiperf_summary(const Field& record) {
  return record.has("input_config") || record["records"].has("request_latency");
}

std::vector<Table> read_aiperf(const Document& rows, const Document* summary) {
  Table table{"aiperf", "capacity"};
  std::multimap<std::int64_t, Row> by_start;
  std::size_t warm_ups = 0;
  // As in the tool, the time runs from the first to the last request that was answered.
  std::int64_t first_ns = std::numeric_limits<std::int64_t>::max();
  std::int64_t last_ns = 0;
  rows.for_each_record([&](const Field& record) {
    if (record["metadata"].either("benchmark_phase", "credit_phase").text() == "warmup") {
      ++warm_ups;
      return;
    }
    const std::int64_t start = start_of(record);
    if (by_start.emplace(start, aiperf_request(record))->second.status == status::passed) {
      first_ns = std::min(first_ns, start);
      last_ns = std::max(last_ns, end_of(record));
    }
  });
  if (warm_ups > 0) {
    table.remarks.push_back(fmt::format("{} warm-up requests are left out", warm_ups));
  }
  for (auto& [start, row] : by_start) {
    add_request(std::move(row), table);
  }
  if (last_ns > first_ns) {
    table.duration_ms = static_cast<double>(last_ns - first_ns) / 1e6;
  }
  if (summary != nullptr) {
    add_aiperf_summary(summary->first(), table);
  }
  return only(std::move(table));
}

}  // namespace qualify::formats
