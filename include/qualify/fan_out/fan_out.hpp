// One campaign on many machines: a job for each run, and one signed comparison for them all.
#pragma once

#include <functional>

#include "qualify/base/basics.hpp"
#include "qualify/campaign/load.hpp"
#include "qualify/compare/comparison.hpp"
#include "qualify/runner/progress.hpp"

namespace qualify::fan_out {

struct Options {
  fs::path out;  // empty: a new folder in the store
  fs::path store;
  fs::path key_file;
  compare::Class allowed = compare::Class::parsed_drift;
  bool all_pairs = false;
  bool smoke = false;
};

// Gives the files that are sealed beside a comparison, by name.
using Pages = std::function<std::map<std::string, std::string>(const compare::Comparison&)>;

struct Result {
  fs::path folder;
  // Absent if none could be made, or it was signed before.
  std::optional<compare::Comparison> comparison;
  bool unverified = false;  // a job's bundle does not verify
  int signal = 0;
  // Not empty if something may still be running, or an incumbent is not back.
  std::string call_for_help;
};

// Throws only before anything has been submitted or rented. After that, whatever goes wrong ends in
// the teardown.
Result run(const campaign::LoadedCampaign& loaded, const Options& options, const Pages& pages,
           runner::Progress& progress);

// For a fan-out that was killed, or left something behind. Signs its comparison, if none is.
Result tear_down(const fs::path& folder, const Pages& pages, runner::Progress& progress);

// Returns when the process that runs the fan-out has gone, however it went.
void outlive(const fs::path& folder);

}  // namespace qualify::fan_out
