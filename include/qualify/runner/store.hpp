// The run store: a folder of bundles, and an index of every run that was made with it. The index
// keeps a run in sight when its bundle is written elsewhere, deleted, or left out of a CI cache.
#pragma once

#include <optional>
#include <vector>

#include "qualify/base/basics.hpp"
#include "qualify/campaign/plan.hpp"
#include "qualify/decide/history.hpp"
#include "qualify/runner/progress.hpp"

namespace qualify::runner {

inline constexpr const char* default_store = "runs";

// The runs of one campaign, or of all, oldest first. A bundle that has changed since it was
// indexed, or never was, is verified and judged anew, and the index is brought up to date. Throws
// InputError if the index is damaged.
std::vector<decide::RunRecord> stored_runs(const fs::path& store,
                                           const std::optional<std::string>& campaign,
                                           Progress& progress);

// The same, for a new plan.
campaign::EarlierRuns earlier_runs(const fs::path& store, const std::string& campaign,
                                   Progress& progress);

// So that nobody learns of it only after the downtime.
void warn_of_earlier_failure(const campaign::Plan& plan, Progress& progress);

// Called once the plan is written, and again with the decision once the bundle is sealed. It only
// warns of a store that cannot be written, since a run must not end there.
void enter_in_store(const fs::path& store, const fs::path& bundle,
                    const std::optional<decide::Decision>& decision, Progress& progress);

// The same for the decision on a run's shards together, which no bundle holds. `shard` is one of
// them.
void enter_pooled_in_store(const fs::path& store, const fs::path& shard,
                           const decide::Decision& decision, Progress& progress);

bool is_store(const fs::path& folder);

// The stores that a bundle may belong to: the folder that it lies in, the default one, and the one
// that it was run with.
std::vector<fs::path> stores_at_hand(const bundle::Bundle& bundle);

// A store keeps a copy of each sign-off, and gives back those that the bundle has lost.
void record_sign_off(const fs::path& store, const bundle::Bundle& bundle,
                     const bundle::AttestationFile& file);
void recall_sign_offs(const std::vector<fs::path>& stores, bundle::Bundle& bundle);

// A campaign's name as the folders of its runs begin.
std::string fit_for_a_file_name(std::string name);

}  // namespace qualify::runner
