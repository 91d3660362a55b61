// Where `fan-out` runs a campaign: its `[[target]]` tables.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "qualify/campaign/load.hpp"

namespace qualify::campaign {

struct Target {
  std::string where;  // the JSON pointer to its table, for complaints
  std::string name;
  std::size_t repeats = 1;
  std::size_t shards = 1;
  std::optional<double> time_limit;
  std::string program;  // qualify, as its machines know it; empty: as this one does

  std::string partition;
  std::string constraint;
  std::optional<std::int64_t> gpus;
  std::vector<std::string> sbatch;
  std::vector<std::string> via;

  std::vector<std::string> acquire;
  std::vector<std::string> release;
  std::vector<std::string> list;
  double acquire_timeout = 0;
  double teardown_timeout = 0;

  bool on_slurm() const { return via.empty(); }
  bool is_rented() const { return !acquire.empty(); }
};

Key target_key();
std::vector<Target> targets_of(const Value& data);
void check_targets(const LoadedCampaign& loaded, Complaints& complaints);

}  // namespace qualify::campaign
