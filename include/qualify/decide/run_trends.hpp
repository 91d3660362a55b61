// A campaign's runs over time. Figures are set side by side, and never pooled.
#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "qualify/decide/run_record.hpp"

namespace qualify::decide {

struct Point {
  std::size_t run = 0;  // an index into the campaign's runs
  std::optional<double> value;
  std::string status;  // of a check
};

// One check, or one metric, through the runs that had it.
struct Trend {
  CheckRecord check;  // a metric has no status
  std::vector<Point> points;
  // Of the latest value, as a share of the median of those before it.
  std::optional<double> change;
  // Both only while it is failing: the first failure since it last passed, and that pass. A run
  // that could not tell neither begins nor ends a spell of failures.
  std::optional<std::size_t> failing_since;
  std::optional<std::size_t> last_passed;
};

struct CampaignHistory {
  std::string name;
  std::vector<RunRecord> runs;  // oldest first
  std::vector<Trend> checks;
  std::vector<Trend> metrics;
};

// By name. Smoke runs are listed, and enter no trend.
std::vector<CampaignHistory> histories_of(std::vector<RunRecord> runs);

// What is known to differ between two runs, for one variant: such as "the candidate".
std::vector<std::string> changed_between(const RunRecord& earlier, const RunRecord& later,
                                         const std::string& variant);

}  // namespace qualify::decide
