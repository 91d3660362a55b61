// lm-eval's samples_TASK_DATE.jsonl, with its summary results_DATE.json. Each filter of a task
// grades the same replies anew, and so is a table of its own.
#include <re2/re2.h>

#include "qualify/base/basics.hpp"
#include "qualify/base/digest.hpp"
#include "readers.hpp"

namespace qualify::formats {
namespace {

// Perplexity, BLEU and their like are no mean of what the rows hold.
bool is_averaged(const std::string& metric, const Field& config) {
  return !contains(metric, "perplexity") &&
         std::ranges::none_of(config["metric_list"].items(), [&](const Field& entry) {
           return entry["metric"].text() == metric && entry.has("aggregation") &&
                  entry["aggregation"].text() != "mean";
         });
}

// Files from before the harness wrote `metrics` have each score beside the sample's own keys.
std::vector<std::string> metrics_of_sample(const Field& sample) {
  std::vector<std::string> names = mapped(sample["metrics"].items(), &Field::text);
  if (sample["metrics"].null()) {
    for (const auto& [name, member] : sample.members()) {
      if (name != "doc_id" && name != "target") {
        names.push_back(name);
      }
    }
  }
  return names;
}

// Nor have they `filter`. They hold each document once for each filter, in the configured order.
class FilterNames {
 public:
  explicit FilterNames(const Field& config) : listed_(config["filter_list"].items()) {}

  std::string of(const Field& sample) {
    if (!sample["filter"].null()) {
      return sample["filter"].text();
    }
    const std::size_t earlier = seen_[sample["doc_id"].integer()]++;
    if (earlier > 0 && earlier >= listed_.size()) {
      sample["doc_id"].refuse(
          "is there again, and nothing names its filter; add the results_*.json of that run");
    }
    return listed_.empty() ? "none" : listed_[earlier]["name"].text();
  }

 private:
  std::vector<Field> listed_;
  std::map<std::int64_t, std::size_t> seen_;
};

Row sample_row(const Field& sample, const Field& config) {
  const std::int64_t number = sample["doc_id"].integer();
  Row row{fmt::format("doc/{}", number), static_cast<std::uint64_t>(number), status::scored};
  row.case_sha256 = public_name(sample["doc_hash"].text());
  if (sample["metrics"].null() && sample["doc_hash"].null()) {
    row.case_sha256 = sha256(sample["doc"].json_text());
  }
  for (const std::string& metric : metrics_of_sample(sample)) {
    const Number score = sample[metric].score();
    if (score && is_averaged(metric, config)) {
      row.scores[public_name(metric)] = *score;
    }
  }
  return row;
}

bool hashes_hold(const Field& sample) {
  const auto holds = [](const std::string& text, const Field& hash) {
    return text.empty() || hash.null() || sha256(text) == hash.text();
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

// What shapes a prompt before any chat template does.
std::string wording_digest(const Field& summary, const Field& config) {
  std::string text = summary["system_instruction"].json_text();
  for (const char* key : {"description", "doc_to_text", "doc_to_choice", "doc_to_target",
                          "target_delimiter", "fewshot_delimiter", "fewshot_split", "gen_prefix"}) {
    text += config[key].json_text();
  }
  // A function without source is written with its address, which differs from run to run.
  static const RE2 address(" at 0x[[:xdigit:]]+");
  RE2::GlobalReplace(&text, address, "");
  return sha256(text);
}

void declare_prompts(const std::map<std::uint64_t, std::string>& prompts, const Field& summary,
                     const Field& config, Table& table) {
  Sha256 all;
  for (const auto& [number, digest] : prompts) {
    all.update(digest);
  }
  if (!prompts.empty()) {
    table.declared[wording::prompts] = all.hex();
  }
  if (!config.null()) {
    table.declared[wording::settings] = wording_digest(summary, config);
    table.declared[wording::chat_template] = !summary["chat_template"].text().empty();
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
  std::map<std::uint64_t, std::string> prompts;  // their digests, by document
  const Field config = results["configs"][task];
  FilterNames filters(config);
  rows.for_each_record([&](const Field& sample) {
    const std::string filter = filters.of(sample);
    const Row& row = by_filter[filter].rows.emplace_back(sample_row(sample, config));
    altered[filter] += hashes_hold(sample) ? 0 : 1;
    if (sample.has("prompt_hash")) {
      prompts[row.number] = sample["prompt_hash"].text();
    }
  });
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
    declare_prompts(prompts, results, config, table);
    tables.push_back(std::move(table));
  }
  return tables;
}

}  // namespace qualify::formats
