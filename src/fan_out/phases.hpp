#pragma once

#include "qualify/bundle/keys.hpp"
#include "qualify/compare/request.hpp"
#include "qualify/fan_out/fan_out.hpp"
#include "qualify/runner/progress.hpp"
#include "state.hpp"

namespace qualify::fan_out {

// Checks the targets, as far as that can be done without renting, and makes the folder. Throws
// InputError or CampaignError.
State prepare(const campaign::LoadedCampaign& loaded, const Options& options);

// The rows of each `replay` step, as they were when the fan-out began.
std::map<std::string, std::vector<steps::RowKey>> planned_rows_of(const State& state);

// Rents, submits, and follows the jobs until all have ended or a signal comes. A target's machines
// are given back as soon as its own jobs have ended.
void dispatch(State& state, runner::Progress& progress);

// Cancels what still runs, gives back what was rented, and then asks what is left. It looks at no
// signal, and one part that fails keeps no other from being tried.
compare::Teardown end_everything(State& state, runner::Progress& progress) noexcept;

struct Collection {
  std::vector<compare::NamedRun> sources;  // with a part for every job, whatever became of it
  bool unverified = false;
  std::vector<std::string> not_restored;  // bundles whose incumbent may be down
};

// A bundle counts only if its job ran to its end, it verifies, the fan-out's key signed it, and it
// ran the campaign as it was submitted.
Collection collect(const State& state, const bundle::PublicKey& signer, runner::Progress& progress);

}  // namespace qualify::fan_out
