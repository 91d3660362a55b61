#pragma once

#include "qualify/gate/drift/comparison.hpp"

namespace qualify::gate::drift {

// Verifies the source's bundles, and regrades their `replay` steps.
ComparedRun read_run(const Source& source, const Request& request,
                     const std::vector<evidence::PublicKey>& trusted);

// Fills in `decision`, or `undecided`. Shards are judged together, by their pooled outcomes.
void decide_run(ComparedRun& run);

}  // namespace qualify::gate::drift
