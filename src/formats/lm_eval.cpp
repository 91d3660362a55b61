// lm-eval's samples_TASK_DATE.jsonl, with its summary results_DATE.json. Each filter of a task
// grades the same replies anew, and so is a table of its own.
#include <fmt/core.h>

#include <algorithm>

#include "qualify/evidence/digest.hpp"
#include "readers.hpp"

namespace qualify::formats {
namespace {

// Perplexity, BLEU and their like are no mean of what the rows hold.
bool is_averaged(const std::string& metric, const Field& config) {
  return metric.find("perplexity") == std::string::npos &&
         std::ranges::none_of(config["metric_list"].items(), [&](const Field& entry) {
           return entry["metric"].text() == metric && entry.has("aggregation") &&
                  entry["aggregation"].text() != "mean";
         });
}

Row sample_row(const Field& sample, const Field& config) {
  const std::int64_t number = sample["doc_id"].integer();
  Row row{fmt::format("doc/{}", number), static_cast<std::uint64_t>(number), status::scored};
  row.case_sha256 = public_name(sample["doc_hash"].text());
  for (const Field& metric : sample["metrics"].required().items()) {
    const Number score = sample[metric.text()].score();
    if (score && is_averaged(metric.text(), config)) {
      row.scores[public_name(metric.text())] = *score;
    }
  }
  return row;
}

bool hashes_hold(const Field& sample) {
  const auto holds = [](const std::string& text, const Field& hash) {
    return text.empty() || hash.null() || evidence::sha256(text) == hash.text();
  };
  return holds(sample["target"].text(), sample["target_hash"]) &&
         holds(sample["arguments"]["gen_args_0"]["arg_0"].text(), sample["prompt_hash"]);
}

// The first score, by name, that is 0 or 1 throughout tells which rows pass.
void grade_rows(Table& table) {
  const std::map<std::string, double> first = table.rows.front().scores;
  for (const auto& score : first) {
    const std::string& name = score.first;
    if (std::ranges::all_of(table.rows, [&](const Row& row) {
          return row.scores.contains(name) &&
                 (row.scores.at(name) == 0 || row.scores.at(name) == 1);
        })) {
      for (Row& row : table.rows) {
        row.status = row.scores.at(name) == 1 ? status::passed : status::failed;
        row.cause = row.status == status::passed ? "" : name;
      }
      return;
    }
  }
}

void add_task_summary(const Field& summary, const std::string& task, const std::string& filter,
                      Table& table) {
  if (summary["n-shot"].has(task)) {
    table.workload["shots"] = summary["n-shot"][task].scalar();
  }
  add_stated(table, summary["n-samples"][task], "effective", {"attempts"});
  for (const auto& [name, score] : table.rows.front().scores) {
    add_stated(table, summary["results"][task], fmt::format("{},{}", name, filter),
               {fmt::format("{}.mean", name)});
  }
}

}  // namespace

bool is_lm_eval_row(const Field& record) {
  return record.has("doc_id");
}

bool is_lm_eval_summary(const Field& record) {
  return record.has("results") && (record.has("configs") || record.has("n-samples"));
}

std::vector<Table> read_lm_eval(const Document& rows, const Document* summary) {
  const Field results = summary != nullptr ? summary->first() : Field(nullptr, "");
  std::string task = rows.original().label;
  if (task.empty()) {
    task = summary != nullptr ? results["results"].members().begin()->first : "lm-eval";
  }
  std::map<std::string, Table> by_filter;
  std::map<std::string, std::size_t> altered;
  for (const Field& sample : rows.records()) {
    const std::string filter = sample["filter"].required().text();
    by_filter[filter].rows.push_back(sample_row(sample, results["configs"][task]));
    altered[filter] += hashes_hold(sample) ? 0 : 1;
  }
  std::vector<Table> tables;
  for (auto& [filter, table] : by_filter) {
    table.format = "lm-eval";
    table.name = public_name(filter == "none" ? task : fmt::format("{}-{}", task, filter));
    table.workload["task"] = public_name(task);
    if (altered[filter] > 0) {
      table.remarks.push_back(fmt::format(
          "in {} rows the prompt or the target does not have the hash beside it", altered[filter]));
    }
    std::ranges::stable_sort(table.rows, {}, &Row::number);
    grade_rows(table);
    add_task_summary(results, task, filter, table);
    tables.push_back(std::move(table));
  }
  return tables;
}

}  // namespace qualify::formats
