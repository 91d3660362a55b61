#include "qualify/base/errors.hpp"
#include "qualify/import/table.hpp"
#include "qualify/top_p/npy.hpp"
#include "targets.hpp"

namespace qualify::fuzz {

void npy(std::string_view input) {
  top_p::Problem problem;
  try {
    problem = top_p::problem_from_npy(input, 0.9F);
  } catch (const top_p::NpyError&) {
    return;
  }
  require(problem.p.size() == problem.logits.shape.batch, "each row has its p");
  const std::string written = to_npy(problem);
  require(to_npy(top_p::problem_from_npy(written, 0.5F)) == written, "a problem is stored whole");
}

// A form feed parts the files of one import, such as rows and their summary.
void imports(std::string_view input) {
  std::vector<formats::ResultFile> sources;
  for (std::string& bytes : split_at('\f', input)) {
    sources.push_back({.name = "file", .bytes = std::move(bytes)});
  }
  formats::Reading reading;
  try {
    reading = read_sources(sources);
  } catch (const InputError&) {
    return;
  }
  for (const formats::Table& table : reading.tables) {
    const std::string text = table_text(table);
    require(table_text(formats::parse_table(text)) == text, "a table is stored whole");
    require(mismatch(table, table).empty(), "a run is comparable with itself");
    const std::vector<formats::Check> checks = check_summary(table);
    describe_checks(checks);
    shortfall(table, checks);
  }
}

}  // namespace qualify::fuzz
