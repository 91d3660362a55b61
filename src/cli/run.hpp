#pragma once

#include <string>

#include "command.hpp"
#include "qualify/campaign/load.hpp"

namespace qualify::cli {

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
