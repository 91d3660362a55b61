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

}  // namespace qualify::formats
