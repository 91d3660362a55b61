#pragma once

#include <string>

#include "command.hpp"
#include "qualify/campaign/load.hpp"

namespace qualify::cli {

// The campaign as `--shard 2/4` cuts it down; or as it is, if `shard` is empty.
campaign::LoadedCampaign with_shard(campaign::LoadedCampaign loaded, const std::string& shard);

// What every command that runs a campaign takes.
struct RunArguments {
  std::string out;
  std::string store = "runs";
  std::string key;
  std::string format;
  bool smoke = false;
  bool resume = false;

  void declare(const Arguments& arguments);
};

// Returns the exit code.
int run_and_report(const campaign::LoadedCampaign& loaded, const RunArguments& given);

}  // namespace qualify::cli
