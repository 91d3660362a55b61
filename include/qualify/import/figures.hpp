// What follows from a table's rows.
#pragma once

#include "qualify/import/table.hpp"

namespace qualify::formats {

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

}  // namespace qualify::formats
