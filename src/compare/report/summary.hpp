// The parts of a comparison that every format for people shows.
#pragma once

#include "qualify/compare/comparison.hpp"
#include "qualify/report/summary.hpp"

namespace qualify::report {

struct ComparisonSection {
  std::string title;
  std::vector<Table> tables;
  std::vector<std::string> lines;
};

// At most `most_rows` lines list the drifted rows of a pair, the worst first.
std::vector<ComparisonSection> comparison_sections(const compare::Comparison& comparison,
                                                   std::size_t most_rows);

std::string comparison_title(const compare::Comparison& comparison);
// "passed" or "failed", and a few words on what that means.
std::string comparison_verdict(const compare::Comparison& comparison);
std::string comparison_verdict_line(const compare::Comparison& comparison);

}  // namespace qualify::report
