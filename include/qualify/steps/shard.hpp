// A large set of cases can be dealt out over several runs, each of which takes every Nth case.
#pragma once

#include <cstddef>
#include <span>

#include "qualify/campaign/load.hpp"
#include "qualify/steps/outcome.hpp"

namespace qualify::steps {

struct Shard {
  std::size_t number = 1;
  std::size_t count = 1;

  bool is_whole() const { return count == 1; }
  // How many of the set's cases are this shard's, and which of the set its `index`th is.
  std::size_t share_of(std::size_t cases) const { return (cases + count - number) / count; }
  std::size_t case_at(std::size_t index) const { return index * count + number - 1; }
  bool operator==(const Shard&) const = default;
};

inline constexpr std::size_t most_shards = 1000;

// For a kind that can be split.
campaign::Key shard_key();
void check_shard(const campaign::Value& settings, const campaign::Complain& complain);

bool can_be_split(const campaign::Step& step);
Shard shard_of(const campaign::Value& settings);

// The campaign with each step that can be split cut down to the shard. Throws InputError if it has
// no such step.
campaign::LoadedCampaign as_shard(const campaign::LoadedCampaign& loaded, Shard shard);

// The outcome that one run of all their cases would have had. A measure with no samples is a count.
Outcome pool_outcomes(std::span<const Outcome> shards);

}  // namespace qualify::steps
