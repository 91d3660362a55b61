// What the run store remembers of a run. It outlives the bundle, and spares regrading it.
#pragma once

#include <cstddef>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "qualify/campaign/lineage.hpp"
#include "qualify/decide/decision.hpp"
#include "qualify/decide/stored_run.hpp"

namespace qualify::decide {

// A gate, or a step as a whole.
struct CheckRecord {
  std::string variant;
  std::string name;  // a metric, or a step's id
  std::string relative_to;
  std::optional<double> at_least;
  std::optional<double> at_most;
  std::string status;
  std::optional<double> found;  // the value, the ratio or the pass rate
};

struct RunRecord {
  std::string campaign;
  std::string folder;  // relative to the store if it is in it, and else absolute
  campaign::EarlierRun run;
  std::vector<std::string> incumbent;  // its identity's digests
  std::vector<CheckRecord> checks;
  std::map<std::string, std::map<std::string, double>> metrics;  // the candidate's, by variant
  // Covers the rest of the record and the bundle's files, so that a change to either shows.
  std::string stamp;
};

RunRecord record_of(const StoredRun& run, const Decision& decision);

void to_json(Json& out, const RunRecord& value);
void from_json(const Json& in, RunRecord& value);

// A campaign's runs over time. Figures are set side by side, and never pooled.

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
