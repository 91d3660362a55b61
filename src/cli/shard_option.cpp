#include "shard_option.hpp"

#include <re2/re2.h>

#include "qualify/evidence/errors.hpp"
#include "qualify/steps/shard.hpp"

namespace qualify::cli {

campaign::LoadedCampaign with_shard(campaign::LoadedCampaign loaded, const std::string& shard) {
  if (shard.empty()) {
    return loaded;
  }
  steps::Shard part;
  if (!RE2::FullMatch(shard, R"((\d+)/(\d+))", &part.number, &part.count) || part.number == 0 ||
      part.number > part.count || part.count > steps::most_shards) {
    throw evidence::InputError("--shard takes a number and a count of at most 1000, as in 2/4");
  }
  return steps::as_shard(loaded, part);
}

}  // namespace qualify::cli
