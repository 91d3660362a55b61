// anvil-serving's job file wraps its evidence, which wraps the summary that holds the rows.
#include <fmt/core.h>

#include <cmath>

#include "readers.hpp"

namespace qualify::formats {
namespace {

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
