#pragma once

#include <string>

#include "qualify/campaign/load.hpp"

namespace qualify::cli {

// The campaign as `--shard 2/4` cuts it down; or as it is, if `shard` is empty.
campaign::LoadedCampaign with_shard(campaign::LoadedCampaign loaded, const std::string& shard);

}  // namespace qualify::cli
