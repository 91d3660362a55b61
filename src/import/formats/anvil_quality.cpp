// anvil-serving.fast-tier-bakeoff/v1: suites of checks, each tried several times.
#include <fmt/core.h>

#include "readers.hpp"

namespace qualify::formats {
namespace {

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

}  // namespace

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

}  // namespace qualify::formats
