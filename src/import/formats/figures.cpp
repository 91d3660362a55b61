#include <fmt/core.h>

#include <algorithm>

#include "qualify/base/basics.hpp"
#include "qualify/import/table.hpp"

namespace qualify::formats {
namespace {

// A microsecond. Output that took less came in one burst, and shows no speed.
constexpr double shortest_span_ms = 1e-3;

Number first_known(Number wanted, Number other) {
  return wanted ? wanted : other;
}

std::string different_cases(const Table& candidate, const Table& other) {
  std::map<std::string_view, std::string_view> cases;
  for (const Row& row : candidate.rows) {
    cases[row.id] = row.case_sha256;
  }
  for (const Row& row : other.rows) {
    const auto ours = cases.extract(row.id);
    if (!ours || ours.mapped() != row.case_sha256) {
      return fmt::format("the candidate's file {} {}", ours ? "has another case as" : "lacks",
                         row.id);
    }
  }
  return cases.empty() ? "" : fmt::format("only the candidate's file has {}", cases.begin()->first);
}

// Each model has its own chat template, so under one only the task's own wording can be compared.
std::string different_prompts(const Table& candidate, const Table& other) {
  const auto alike = [&](const char* name) {
    return value_in(candidate.declared, name) == value_in(other.declared, name);
  };
  if (!candidate.declared.contains(wording::prompts) ||
      !other.declared.contains(wording::prompts) || alike(wording::prompts)) {
    return "";
  }
  if (!candidate.declared.contains(wording::settings) ||
      !other.declared.contains(wording::settings)) {
    return "the candidate's prompts differ from these; if only by a chat template, import both "
           "results files too";
  }
  const bool templated = value_in(candidate.declared, wording::chat_template) == Scalar(true) ||
                         value_in(other.declared, wording::chat_template) == Scalar(true);
  return templated && alike(wording::settings) ? ""
                                               : "the candidate's prompts are worded otherwise";
}

// The upper median. stats::percentile gives the lower, and would change stored decisions.
Number median_of(const Table& table, const char* name) {
  std::vector<double> values;
  for (const Row& row : table.rows) {
    if (const Number value = value_in(row.values, name); value && row.status == status::passed) {
      values.push_back(*value);
    }
  }
  std::ranges::sort(values);
  return values.empty() ? Number() : values[values.size() / 2];
}

// Few tools state the sizes that they were set to. Tokenizers differ a little, and answers more.
std::string different_sizes(const Table& candidate, const Table& other) {
  for (const auto& [name, factor] : {std::pair("prompt_tokens", 1.5), {"output_tokens", 2.0}}) {
    const Number ours = median_of(candidate, name);
    const Number theirs = median_of(other, name);
    if (ours && theirs && std::max(*ours, *theirs) > factor * std::min(*ours, *theirs)) {
      return fmt::format("the median of {} is {} for the candidate, and {} here", name, *ours,
                         *theirs);
    }
  }
  return "";
}

}  // namespace

std::map<std::string, double> figures_of(const Row& row) {
  std::map<std::string, double> figures;
  if (row.status != status::passed) {
    return figures;
  }
  for (const auto& [name, value] : row.values) {
    if (value) {
      figures[name] = *value;
    }
  }
  if (!row.gaps_ms.empty()) {
    figures["stall_ms"] = std::ranges::max(row.gaps_ms);
  }
  const Number first =
      first_known(value_in(row.values, "ttfo_ms"), value_in(row.values, "ttft_ms"));
  const Number end =
      first_known(value_in(row.values, "e2e_ms"), value_in(row.values, "last_token_ms"));
  const Number last = first_known(value_in(row.values, "last_token_ms"), end);
  const Number prompt = value_in(row.values, "prompt_tokens");
  const Number output = value_in(row.values, "output_tokens");
  if (first >= shortest_span_ms && prompt) {
    figures["prefill_tok_s"] = 1e3 * *prompt / *first;
  }
  if (first && end) {
    figures["generation_ms"] = *end - *first;
  }
  if (first && output > 1 && std::min(end, last) >= *first + shortest_span_ms) {
    figures["decode_tok_s"] = 1e3 * (*output - 1) / (*end - *first);
    figures["itl_ms"] = (*last - *first) / (*output - 1);
  }
  return figures;
}

std::string shortfall(const Table& table, const std::vector<Check>& checks) {
  if (!table.defect.empty()) {
    return table.defect;
  }
  for (const Check& check : checks) {
    if (check.stated.figure == "attempts" && check.stated.value && !check.agrees()) {
      return fmt::format("the file has {} rows{}{}, and its summary counts {}",
                         check.recomputed.value_or(0), check.stated.scope.empty() ? "" : " for ",
                         check.stated.scope, *check.stated.value);
    }
  }
  return table.rows.empty() ? "the file has no rows" : "";
}

std::string mismatch(const Table& candidate, const Table& other) {
  if (candidate.format != other.format) {
    return fmt::format("the candidate's file is of {}, and this one of {}", candidate.format,
                       other.format);
  }
  for (const auto& [name, value] : candidate.workload) {
    if (other.workload.contains(name) && other.workload.at(name) != value) {
      return fmt::format("{} is {} for the candidate, and {} here", name, scalar_text(value),
                         scalar_text(other.workload.at(name)));
    }
  }
  // The requests of a load test are all alike, so their number may differ.
  if (candidate.name == "capacity") {
    return different_sizes(candidate, other);
  }
  const std::string cases = different_cases(candidate, other);
  return cases.empty() ? different_prompts(candidate, other) : cases;
}

}  // namespace qualify::formats
