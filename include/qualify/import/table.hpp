// Another tool's results in one form. The tool's own file may hold prompts, paths and addresses, so
// a table takes from it only numbers and plain names, and can be published.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

namespace qualify::formats {

// What the file gives as null, or does not give, is null here too, and never 0.
using Number = std::optional<double>;
using Scalar = std::variant<std::monostate, bool, double, std::string>;

namespace status {
inline constexpr const char* passed = "passed";
inline constexpr const char* failed = "failed";          // it was answered, and wrongly
inline constexpr const char* error = "error";            // it was not answered
inline constexpr const char* unfinished = "unfinished";  // the benchmark ended first
inline constexpr const char* scored = "scored";          // it has scores, and no pass or fail
}  // namespace status

struct Row {
  std::string id;
  std::uint64_t number = 0;  // pairs it with a row of another table
  std::string status;
  std::string cause;  // the tool's name for the failure
  // As measured: ttfo_ms, ttft_ms, last_token_ms, e2e_ms, prompt_tokens, output_tokens; and for a
  // long prompt, its length and the position of its fact in percent.
  std::map<std::string, Number> values;
  std::vector<double> gaps_ms;
  std::map<std::string, double> scores;
  std::string case_sha256;

  bool has_failed() const { return status == status::failed || status == status::error; }
};

namespace rule {
inline constexpr const char* nearest_rank = "nearest-rank";
inline constexpr const char* linear = "linear";
// Nearest rank, with each row weighed by its output tokens after the first.
inline constexpr const char* token_weighted = "token-weighted";
}  // namespace rule

// A figure from the file's own summary. It is compared with the rows, and never used.
struct Stated {
  std::string figure;  // "attempts", "throughput_tok_s", "ttft_ms.p95"
  Number value;
  std::string rule = rule::nearest_rank;
  std::string scope;  // how the ids of its rows begin
};

// What a table may declare of its prompts.
namespace wording {
inline constexpr const char* prompts = "prompts_sha256";   // as they were sent
inline constexpr const char* settings = "wording_sha256";  // the task's settings that shape them
inline constexpr const char* chat_template = "chat_template";  // whether the tool applied one
}  // namespace wording

struct Original {
  std::string sha256;
  std::string label;  // what only the file's name tells: lm-eval's task

  // NOLINTNEXTLINE(modernize-use-nullptr): clang-tidy 14 misreads the generated comparison
  auto operator<=>(const Original&) const = default;
};

struct Table {
  std::string format;
  std::string name;  // for its step
  std::vector<Original> originals;
  // Two tables are comparable only if they agree on each of these that both have.
  std::map<std::string, Scalar> workload;
  std::map<std::string, Scalar> declared;  // what else the file says of itself
  std::string defect;                      // why the file itself says that the run is not whole
  std::vector<std::string> remarks;
  std::vector<std::string> not_run;
  Number duration_ms;
  std::vector<Stated> summary;
  std::vector<Row> rows;
};

std::string table_text(const Table& table);
// Throws JsonError.
Table parse_table(std::string_view text);

std::string scalar_text(const Scalar& value);

// What follows from a table's rows.

// The row's measured values and those that follow from them, such as decode_tok_s. A row that did
// not pass has none.
std::map<std::string, double> figures_of(const Row& row);

struct Check {
  Stated stated;
  Number recomputed;

  // A figure that the rows cannot give is neither confirmed nor contradicted.
  bool unverifiable() const { return stated.value && !recomputed; }
  bool agrees() const;
};

// Each figure of the summary beside the same figure from the rows, by the tool's own rule.
std::vector<Check> check_summary(const Table& table);

// One line on the summary as a whole, and one for each of the first disagreements.
std::vector<std::string> describe_checks(const std::vector<Check>& checks);

// Why the rows are not those of a whole run; else nothing.
std::string shortfall(const Table& table, const std::vector<Check>& checks);

// Why the two are not runs of the same test; else nothing.
std::string mismatch(const Table& candidate, const Table& other);

struct ResultFile {
  std::string name;  // for messages only
  std::string label;
  std::string bytes;
};

// What the name of a file adds to its content.
std::string label_of(const std::string& file_name);

struct Reading {
  std::vector<Table> tables;
  std::vector<std::string> warnings;
};

// The files of one profile, in any of the formats. A table depends on its own originals alone, so
// that the gate can read it again. Throws InputError, naming the file and the field.
Reading read_sources(const std::vector<ResultFile>& sources);

}  // namespace qualify::formats
