#include <fmt/core.h>
#include <re2/re2.h>

#include <algorithm>
#include <set>

#include "qualify/base/errors.hpp"
#include "qualify/import/table.hpp"
#include "readers.hpp"

namespace qualify::formats {
namespace {

using Documents = std::vector<const Document*>;

// Each becomes a step, and a campaign has no more.
constexpr std::size_t max_tables = 1000;

Documents documents_with(const std::vector<Document>& all, bool (*recognise)(const Field&)) {
  Documents chosen;
  for (const Document& document : all) {
    if (recognise(document.first())) {
      chosen.push_back(&document);
    }
  }
  return chosen;
}

std::vector<Table> read_whole_run(const Field& record) {
  if (is_anvil(record)) {
    return read_anvil(record);
  }
  if (is_guidellm(record)) {
    return read_guidellm(record);
  }
  if (!is_vllm(record)) {
    record.refuse(
        "this is in no format that qualify knows. It reads the JSON of anvil-serving, GuideLLM, "
        "AIPerf, vllm bench serve and lm-eval");
  }
  return read_vllm(record);
}

void require_distinct_rows(const Table& table, const Document& document) {
  std::set<std::string_view> ids;
  for (const Row& row : table.rows) {
    if (!ids.insert(row.id).second) {
      throw InputError("{} has {} twice; import each run from a file of its own", document.name(),
                       row.id);
    }
  }
}

class Reader {
 public:
  explicit Reader(const std::vector<ResultFile>& sources)
      : documents_(sources.begin(), sources.end()),
        aiperf_rows_(documents_with(documents_, is_aiperf_row)),
        aiperf_summaries_(documents_with(documents_, is_aiperf_summary)),
        lm_eval_summaries_(documents_with(documents_, is_lm_eval_summary)) {}

  Reading read() {
    if (!aiperf_summaries_.empty() && aiperf_summaries_.size() != aiperf_rows_.size()) {
      throw InputError(
          "{} is AIPerf's summary, and figures come only from rows; give each summary with its "
          "profile_export.jsonl",
          aiperf_summaries_.back()->name());
    }
    for (const Document& document : documents_) {
      read_document(document);
    }
    for (const Document* summary : lm_eval_summaries_) {
      account_for_tasks(*summary);
    }
    return std::move(reading_);
  }

 private:
  void read_document(const Document& document) {
    const Field& first = document.first();
    if (is_aiperf_row(first)) {
      const auto position = std::ranges::find(aiperf_rows_, &document) - aiperf_rows_.begin();
      const Document* summary = aiperf_summaries_.empty() ? nullptr : aiperf_summaries_[position];
      add(read_aiperf(document, summary), document, summary);
    } else if (is_lm_eval_row(first)) {
      const Document* summary = summary_of_task(document);
      std::vector<Table> tables = read_lm_eval(document, summary);
      tasks_read_[summary].insert(std::get<std::string>(tables.front().workload.at("task")));
      add(std::move(tables), document, summary);
    } else if (!is_aiperf_summary(first) && !is_lm_eval_summary(first)) {
      document.for_each_record(
          [&](const Field& record) { add(read_whole_run(record), document, nullptr); });
    }
  }

  const Document* summary_of_task(const Document& samples) const {
    const std::string& task = samples.original().label;
    Documents found = lm_eval_summaries_;
    std::erase_if(found, [&](const Document* summary) {
      const Field results = summary->first()["results"];
      return task.empty() ? results.members().size() != 1 : !results.has(task);
    });
    if (found.size() > 1 || (found.empty() && !lm_eval_summaries_.empty())) {
      throw InputError(
          "{} belongs to {} of the results files; give it one, and keep its name as "
          "samples_TASK_DATE.jsonl",
          samples.name(), found.empty() ? "none" : "several");
    }
    return found.empty() ? nullptr : found.front();
  }

  void account_for_tasks(const Document& summary) {
    const std::set<std::string>& read = tasks_read_[&summary];
    if (read.empty()) {
      throw InputError(
          "{} is lm-eval's summary, and figures come only from rows; add the samples_*.jsonl that "
          "--log_samples writes",
          summary.name());
    }
    for (const auto& [task, counts] : summary.first()["n-samples"].members()) {
      if (!read.contains(public_name(task))) {
        reading_.warnings.push_back(
            fmt::format("{}: the task {} is left out, since no file holds its samples",
                        summary.name(), public_name(task)));
      }
    }
  }

  void add(std::vector<Table> tables, const Document& rows, const Document* summary) {
    if (tables.empty()) {
      throw InputError(rows.name() + " holds no results");
    }
    if (reading_.tables.size() + tables.size() > max_tables) {
      throw InputError("with {} there are more than {} results; import fewer at a time",
                       rows.name(), max_tables);
    }
    for (Table& table : tables) {
      require_distinct_rows(table, rows);
      table.originals = {rows.original()};
      if (summary != nullptr) {
        table.originals.push_back(summary->original());
      }
      reading_.tables.push_back(std::move(table));
    }
  }

  std::vector<Document> documents_;
  Documents aiperf_rows_;
  Documents aiperf_summaries_;  // in the order of those rows
  Documents lm_eval_summaries_;
  std::map<const Document*, std::set<std::string>> tasks_read_;
  Reading reading_;
};

}  // namespace

std::string label_of(const std::string& file_name) {
  // A browser or a file manager may add to the end of the name, as in " (1).jsonl".
  static const RE2 samples(R"(samples_([\w.-]{1,200})_\d{4}-\d\d-\d\dT\d.*)");
  std::string task;
  return RE2::FullMatch(file_name, samples, &task) ? task : "";
}

Reading read_sources(const std::vector<ResultFile>& sources) {
  return Reader(sources).read();
}

std::vector<Table> only(Table table) {
  std::vector<Table> tables;
  tables.push_back(std::move(table));
  return tables;
}

Row request_row(std::uint64_t index, const char* status) {
  return {fmt::format("request/{}", index + 1), index, status};
}

void add_request(Row row, Table& table) {
  row.number = table.rows.size();
  row.id = request_row(row.number, "").id;
  table.rows.push_back(std::move(row));
}

void add_stated(Table& table, const Field& summary, std::string_view key, Stated stated) {
  if (summary.has(key)) {
    stated.value = summary[key].number();
    table.summary.push_back(std::move(stated));
  }
}

}  // namespace qualify::formats
