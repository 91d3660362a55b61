// The results of anvil-serving.
#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "readers.hpp"

namespace qualify::formats {
namespace {

// anvil-serving.benchmark/v1. Later files add checks of each reply, under the same schema name.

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

// anvil-serving.fast-tier-bakeoff/v1: suites of checks, each tried several times.

constexpr const char* quality_format = "anvil-quality";

Row graded_attempt(const Field& attempt, std::string id, std::uint64_t number) {
  const bool passed = attempt["status"].required().text() == "passed";
  Row row{std::move(id), number, passed ? status::passed : status::failed,
          passed ? "" : public_name(attempt["failure_class"].text())};
  row.values = {{"ttft_ms", attempt["ttft_ms"].amount()},
                {"e2e_ms", attempt.either("latency_ms", "e2e_ms").amount()},
                {"prompt_tokens", attempt["usage"]["prompt_tokens"].amount()},
                {"output_tokens", attempt["usage"]["completion_tokens"].amount()}};
  return row;
}

Table suite_table(const std::string& name, const Field& suite) {
  Table table{quality_format, public_name(name)};
  table.declared["status"] = suite["status"].scalar();
  for (const Field& check : suite["checks"].items()) {
    const std::string scope =
        fmt::format("{}#", public_name(check.either("id", "name").required().text()));
    std::size_t repeat = 0;
    for (const Field& attempt : check["attempts"].required().items()) {
      table.rows.push_back(
          graded_attempt(attempt, fmt::format("{}{}", scope, ++repeat), table.rows.size()));
    }
    add_stated(table, check, "attempt_count", {.figure = "attempts", .scope = scope});
    add_stated(table, check, "pass_count", {.figure = "passes", .scope = scope});
    add_stated(table, check, "pass_rate", {.figure = "pass_rate", .scope = scope});
    table.declared[scope + "required_pass_rate"] = check["required_pass_rate"].scalar();
  }
  return table;
}

Table context_targets(const Field& file) {
  Table table{quality_format, "context"};
  for (const Field& target : file["context"]["targets"].items()) {
    table.rows.push_back(graded_attempt(target, std::to_string(target["target_tokens"].integer()),
                                        table.rows.size()));
    // The count includes reasoning that came before ttft_ms, so no speed follows from the two.
    table.rows.back().values["output_tokens"].reset();
  }
  for (const char* name : {"ttft", "e2e"}) {
    for (const char* statistic : {"p50", "p95"}) {
      add_stated(table, file["timing"]["chat"], fmt::format("{}_{}_ms", name, statistic),
                 {fmt::format("{}_ms.{}", name, statistic)});
    }
  }
  return table;
}

// anvil-serving's job file wraps its evidence, which wraps the summary that holds the rows.

Row context_sample(const Field& sample, const Field& bucket, std::string id) {
  const char* miss = sample["completed"].is(true) ? status::failed : status::error;
  const bool passed = sample["passed"].is(true) && !sample["completed"].is(false);
  Row row{.id = std::move(id), .status = passed ? status::passed : miss};
  const Number position = scaled(sample["position"].amount(), 100);
  row.values = {{"e2e_ms", sample["latency_ms"].amount()},
                {"prompt_tokens", sample["prompt_tokens"].amount()},
                {"length", bucket["requested_tokens"].amount()},
                {"position", position ? Number(std::round(*position)) : position}};
  return row;
}

Table context_curve(const Field& summary) {
  Table table{"anvil-context", "context"};
  std::size_t bucket_number = 0;
  for (const Field& bucket : summary["buckets"].items()) {
    const std::string scope =
        fmt::format("{}/", bucket["requested_tokens"].amount().value_or(++bucket_number));
    std::size_t number = 0;
    for (const Field& sample : bucket["samples"].items()) {
      const std::string name = public_name(sample["case_id"].text());
      table.rows.push_back(context_sample(
          sample, bucket,
          fmt::format("{}{}", scope, name.empty() ? std::to_string(++number) : name)));
      table.rows.back().number = table.rows.size() - 1;
    }
    add_stated(table, bucket, "sample_count", {.figure = "attempts", .scope = scope});
    add_stated(table, bucket, "passed_count", {.figure = "passes", .scope = scope});
    add_stated(table, bucket, "pass_rate", {.figure = "pass_rate", .scope = scope});
  }
  for (const char* key : {"effective_context", "first_material_degradation"}) {
    table.declared[key] = summary[key].scalar();
  }
  return table;
}

// A job that broke off may have no evidence at all, and is imported as that.
std::vector<Table> read_nested(const Field& nested) {
  return nested.null() || nested.has("buckets") ? only(context_curve(nested)) : read_anvil(nested);
}

std::vector<Table> read_evidence(const Field& evidence) {
  const Field identities = evidence["identities"];
  const std::map<std::string, Scalar> declared = {
      {"evidence_kind", evidence["evidence_kind"].scalar()},
      {"completeness", evidence["completeness"].scalar()},
      {"evidence_failure", evidence["failure"].scalar()},
      {"promotion_authorized", evidence["promotion"]["authorized"].scalar()},
      {"model_revision", identities["model"]["revision"].scalar()},
      {"runtime_image", identities["runtime"]["image"].scalar()},
      {"spec_sha256", evidence["run"]["spec_sha256"].scalar()}};
  std::vector<Table> tables = read_nested(evidence["summary"]);
  for (Table& table : tables) {
    table.declared.insert(declared.begin(), declared.end());
    if (evidence["evidence_kind"].text() != "measured") {
      table.defect = "the file does not say that its evidence was measured";
    } else if (evidence["completeness"].text() != "completed" || !evidence["failure"].null()) {
      table.defect = "the file does not say that its evidence is complete";
    }
  }
  return tables;
}

std::vector<Table> read_job(const Field& job) {
  const Field evidence = job["results"]["evidence"];
  std::vector<Table> tables = read_nested(evidence);
  for (Table& table : tables) {
    for (const char* key : {"status", "partial", "failure"}) {
      table.declared[fmt::format("job_{}", key)] = job[key].scalar();
    }
    if (job["status"].text() != "completed" || job["partial"].is(true) || !job["failure"].null()) {
      table.defect = "the job did not run to its end";
    } else if (evidence.has("run") &&
               evidence["run"]["spec_sha256"].text() != job["run"]["spec_sha256"].text()) {
      table.defect = "the job and the evidence in it name different runs";
    }
  }
  return tables;
}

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

std::vector<Table> read_anvil_quality(const Field& file) {
  std::map<std::string, Field> suites = file.members();
  suites.merge(file["suites"].members());
  std::vector<Table> tables;
  std::vector<std::string> not_run;
  for (const auto& [name, suite] : suites) {
    if (suite["status"].text() == "not_run") {
      not_run.push_back(public_name(name));
    } else if (suite.has("checks")) {
      tables.push_back(suite_table(name, suite));
    }
  }
  if (Table context = context_targets(file); !context.rows.empty()) {
    tables.push_back(std::move(context));
  }
  for (Table& table : tables) {
    table.not_run = not_run;
  }
  return tables;
}

}  // namespace

bool is_anvil(const Field& record) {
  return record["schema"].text().starts_with("anvil-serving.");
}

std::vector<Table> read_anvil(const Field& record) {
  const std::string schema = record["schema"].text();
  if (schema == "anvil-serving.benchmark/v1") {
    return only(read_anvil_capacity(record));
  }
  if (schema == "anvil-serving.fast-tier-bakeoff/v1") {
    return read_anvil_quality(record);
  }
  if (schema == "anvil-serving.benchmark-result/v1") {
    return read_job(record);
  }
  if (schema == "anvil-serving.benchmark-evidence/v1") {
    return read_evidence(record);
  }
  if (schema != "anvil-serving.context-curve/v1") {
    record["schema"].refuse(fmt::format(
        "is \"{:.80}\"; qualify reads anvil-serving's capacity, quality and context results, in v1",
        schema));
  }
  return only(context_curve(record));
}

}  // namespace qualify::formats
