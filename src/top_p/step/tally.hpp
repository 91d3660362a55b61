// The metrics and notes of a top_p step, gathered run by run and row by row.
#pragma once

#include <map>
#include <set>
#include <string>

#include "qualify/top_p/kernel_verdict.hpp"

namespace qualify::steps::top_p_step {

class Tally {
 public:
  void add_run(const std::string& side, const KernelRun& run);
  // Also gives the attempt the row's facts.
  void add_row(const RowVerdict& verdict, bool stock_ran, Attempt& attempt);
  void report(Outcome& outcome) const;

 private:
  void add_deviation(const std::string& side, const top_p::Deviation& deviation, Attempt& attempt);

  struct Excused {
    std::size_t rows = 0;
    std::string first;
  };

  std::map<std::string, double> totals_;
  std::set<std::string> remarks_;
  std::map<std::string, Excused> stock_defects_;  // by cause
  std::size_t stock_misses_ = 0;
  std::size_t unjudged_rows_ = 0;
};

}  // namespace qualify::steps::top_p_step
