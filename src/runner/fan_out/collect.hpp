#pragma once

#include "fan_out/state.hpp"
#include "qualify/evidence/keys.hpp"
#include "qualify/gate/drift/request.hpp"
#include "qualify/runner/progress.hpp"

namespace qualify::runner::fan_out {

struct Collection {
  std::vector<gate::drift::Source> sources;  // with a part for every job, whatever became of it
  bool unverified = false;
  std::vector<std::string> not_restored;  // bundles whose incumbent may be down
};

// A bundle counts only if its job ran to its end, it verifies, the fan-out's key signed it, and it
// ran the campaign as it was submitted.
Collection collect(const State& state, const evidence::PublicKey& signer, Progress& progress);

}  // namespace qualify::runner::fan_out
