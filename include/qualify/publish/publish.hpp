// The public projection of a bundle. It only leaves files out, so the run's signature still holds.
#pragma once

#include <vector>

#include "qualify/base/basics.hpp"
#include "qualify/decide/decide.hpp"

namespace qualify::publish {

struct PublishRequest {
  fs::path out;  // a folder, or an archive if it ends like one
  bool withhold_text = false;
  std::vector<std::string> withheld_steps;
  std::vector<std::string> allowed;  // how the texts begin that the scan is to let through
};

struct Publication {
  std::size_t published_files = 0;
  std::size_t withheld_files = 0;
  decide::Decision decision;  // on the copy
};

// Throws InputError, and writes nothing, if what would be published looks private.
Publication publish(const decide::StoredRun& run, const decide::Options& options,
                    const PublishRequest& request);

}  // namespace qualify::publish
