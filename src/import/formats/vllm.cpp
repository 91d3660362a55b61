// vllm bench serve --save-result --save-detailed. The last streamed event is not the end of a
// request, so only the later files, which have `latencies`, give e2e_ms.
#include <fmt/core.h>
#include <re2/re2.h>

#include "readers.hpp"

namespace qualify::formats {
namespace {

std::vector<Field> column(const Field& record, const char* key, std::size_t length) {
  std::vector<Field> items = record[key].required().items();
  if (items.size() != length) {
    record[key].refuse(fmt::format("has {} entries, and ttfts has {}", items.size(), length));
  }
  return items;
}

void add_stream_times(const Field& ttft, const Field& gaps, Row& row) {
  double elapsed_ms = 1e3 * *ttft.required().amount();
  row.values["ttft_ms"] = elapsed_ms;
  for (const Field& gap : gaps.items()) {
    row.gaps_ms.push_back(1e3 * *gap.required().amount());
    elapsed_ms += row.gaps_ms.back();
  }
  row.values["last_token_ms"] = elapsed_ms;
}

void add_vllm_summary(const Field& record, Table& table) {
  static const RE2 timing(R"((mean|median|p\d+(?:\.\d+)?)_(ttft|itl|e2el)_ms)");
  const std::map<std::string, const char*> figures = {
      {"ttft", "ttft_ms"}, {"itl", "gap_ms"}, {"e2el", "e2e_ms"}};
  add_stated(table, record, "num_prompts", {"attempts"});
  add_stated(table, record, "completed", {"passes"});
  add_stated(table, record, "failed", {"failures"});
  add_stated(table, record, "total_input_tokens", {"prompt_tokens.sum"});
  add_stated(table, record, "total_output_tokens", {"output_tokens.sum"});
  add_stated(table, record, "output_throughput", {"throughput_tok_s"});
  add_stated(table, record, "request_throughput", {"throughput_req_s"});
  for (const auto& [key, value] : record.members()) {
    std::string statistic;
    std::string name;
    if (RE2::FullMatch(key, timing, &statistic, &name)) {
      add_stated(table, record, key,
                 {.figure = fmt::format("{}.{}", figures.at(name),
                                        statistic == "median" ? "p50" : statistic),
                  .rule = rule::linear});
    }
  }
}

}  // namespace

bool is_vllm(const Field& record) {
  return record.has("ttfts") || (record.has("duration") && record.has("output_throughput"));
}

std::vector<Table> read_vllm(const Field& record) {
  if (!record.has("ttfts")) {
    record.refuse(
        "this is a summary alone, and figures come only from rows; run vllm bench serve with "
        "--save-detailed");
  }
  Table table{"vllm-bench", "capacity"};
  table.workload = {{"request_rate", record["request_rate"].scalar()},
                    {"max_concurrency", record["max_concurrency"].scalar()}};
  for (const char* key :
       {"burstiness", "ramp_up_strategy", "ramp_up_start_rps", "ramp_up_end_rps"}) {
    if (record.has("burstiness")) {
      table.workload[key] = record[key].scalar();
    }
  }
  table.duration_ms = scaled(record["duration"].amount(), 1e3);
  const std::vector<Field> ttfts = record["ttfts"].items();
  const std::vector<Field> gaps = column(record, "itls", ttfts.size());
  const std::vector<Field> inputs = column(record, "input_lens", ttfts.size());
  const std::vector<Field> outputs = column(record, "output_lens", ttfts.size());
  const std::vector<Field> errors = column(record, "errors", ttfts.size());
  const std::vector<Field> latencies =
      record.has("latencies") ? column(record, "latencies", ttfts.size()) : std::vector<Field>();
  for (std::size_t index = 0; index < ttfts.size(); ++index) {
    // A failure's message may be empty, and its TTFT of 0 is no measurement.
    const bool answered = errors[index].text().empty() && ttfts[index].amount() > 0;
    Row row = request_row(index, answered ? status::passed : status::error);
    row.values = {{"prompt_tokens", inputs[index].amount()},
                  {"output_tokens", outputs[index].amount()}};
    if (answered) {
      add_stream_times(ttfts[index], gaps[index], row);
    }
    if (answered && !latencies.empty()) {
      row.values["e2e_ms"] = scaled(latencies[index].amount(), 1e3);
    }
    table.rows.push_back(std::move(row));
  }
  add_vllm_summary(record, table);
  return only(std::move(table));
}

}  // namespace qualify::formats
