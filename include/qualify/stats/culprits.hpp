// Which of several changes bring a failure about, in few tries.
#pragma once

#include <cstddef>
#include <map>
#include <optional>
#include <set>
#include <vector>

namespace qualify::stats {

// Of the changes, by their numbers.
using Subset = std::set<std::size_t>;

enum class Trial { fails, passes, does_not_start, unclear };

struct Culprits {
  // What to try before the search can go on. Absent once it has ended.
  std::optional<Subset> next;
  // Each fails by itself, and no part of it does. They have no change in common. An empty one
  // means that the failure comes with no change at all.
  std::vector<Subset> causes;
  // The changes that are in none of those.
  Subset rest;
};

// The search, as far as the results so far take it. With one culprit among n changes, it ends after
// log2(n) + 2 tries at most.
Culprits find_culprits(std::size_t changes, const std::map<Subset, Trial>& results);

}  // namespace qualify::stats
