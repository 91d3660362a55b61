// What the run store remembers of a run. It outlives the bundle, and spares regrading it.
#pragma once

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

}  // namespace qualify::decide
