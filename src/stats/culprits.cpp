#include "qualify/stats/culprits.hpp"

#include <algorithm>
#include <bit>

namespace qualify::stats {
namespace {

class CulpritSearch {
 public:
  explicit CulpritSearch(const std::map<Subset, Trial>& results) : results_(results) {}

  Culprits run(std::size_t changes) {
    for (std::size_t change = 0; change < changes; ++change) {
      found_.rest.insert(change);
    }
    while (const std::optional<Subset> cause = one_cause()) {
      found_.causes.push_back(*cause);
      std::erase_if(found_.rest, [&](std::size_t change) { return cause->contains(change); });
      // The rest is the control, or else hides another cause.
      if (!fails(found_.rest)) {
        break;
      }
      if (fails({})) {
        found_.causes = {{}};
        break;
      }
    }
    return found_;
  }

 private:
  // Once a result is missing, nothing fails, so that the search runs out.
  bool fails(const Subset& subset) {
    const auto result = results_.find(subset);
    if (result == results_.end() && !found_.next) {
      found_.next = subset;
    }
    if (found_.next) {
      return false;
    }
    met_a_failed_start_ = met_a_failed_start_ || result->second == Trial::does_not_start;
    return result->second == Trial::fails;
  }

  // The last change of the shortest failing prefix is needed. The same search among those before
  // it then finds whatever it needs beside it.
  std::optional<Subset> one_cause() {
    std::vector<std::size_t> suspects(found_.rest.begin(), found_.rest.end());
    Subset needed;
    const auto fails_with_first = [&](std::size_t count) {
      Subset subset = needed;
      subset.insert(suspects.begin(), suspects.begin() + static_cast<std::ptrdiff_t>(count));
      return fails(subset);
    };
    while (!suspects.empty()) {
      std::size_t passing = 0;
      std::size_t failing = suspects.size();
      while (failing - passing > 1) {
        const std::size_t middle = (passing + failing) / 2;
        (fails_with_first(middle) ? failing : passing) = middle;
      }
      needed.insert(suspects[failing - 1]);
      suspects.resize(failing - 1);
      if (fails(needed)) {
        const Subset cause = smallest_part_of(needed);
        return found_.next ? std::nullopt : std::optional(cause);
      }
      // That all of them fail together was taken on trust until now.
      if (!fails_with_first(suspects.size())) {
        break;
      }
    }
    return std::nullopt;
  }

  // A change can look needed only because another does not start without it.
  Subset smallest_part_of(const Subset& cause) {
    constexpr std::size_t most_to_shrink = 6;
    if (!met_a_failed_start_ || cause.size() > most_to_shrink) {
      return cause;
    }
    for (int size = 1; size < std::ssize(cause); ++size) {
      for (unsigned members = 1; members < 1U << cause.size(); ++members) {
        Subset part;
        unsigned bit = 0;
        std::ranges::copy_if(cause, std::inserter(part, part.end()),
                             [&](std::size_t) { return (members >> bit++ & 1U) != 0; });
        if (std::popcount(members) == size && fails(part)) {
          return part;
        }
      }
    }
    return cause;
  }

  const std::map<Subset, Trial>& results_;
  Culprits found_;
  bool met_a_failed_start_ = false;
};

}  // namespace

Culprits find_culprits(std::size_t changes, const std::map<Subset, Trial>& results) {
  return CulpritSearch(results).run(changes);
}

}  // namespace qualify::stats
