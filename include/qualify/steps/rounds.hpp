// A relative gate on figures that were sampled in rounds. A step stops by this, and the decision is
// made by it. docs/reference/statistics.md has the method.
#pragma once

#include <optional>

#include "qualify/campaign/campaign.hpp"
#include "qualify/stats/ratio.hpp"
#include "qualify/steps/outcome.hpp"

namespace qualify::steps {

// No gate passes on fewer. A figure that is compared with no other gets just so many.
inline constexpr std::uint64_t fewest_rounds = 7;
inline constexpr std::uint64_t most_rounds = 300;

// Of a search: the highest rate that kept the limits, and the lowest above it that did not.
inline constexpr const char* max_rate_metric = "max_rate_req_s";
inline constexpr const char* failing_rate_metric = "failing_rate_req_s";

enum class Standing { passed, failed, open };

Standing standing_of(const campaign::Gate& gate, double ratio, const stats::Bounds& bounds);

struct RoundsEstimate {
  std::size_t pairs = 0;
  double ratio = 1;       // the median of the pairs' own, where one within the floor has 1
  stats::Bounds sampled;  // for these very launches
  double margin = 0;      // for any others
  stats::Bounds bounds;   // for both
  Standing standing = Standing::open;
};

// Over the rounds that both have.
RoundsEstimate estimate_rounds(const campaign::Gate& gate, const Measure& ours,
                               const Measure& theirs);

// About how many more would settle an open gate. None if the margin alone keeps it open.
std::optional<std::size_t> rounds_to_settle(const campaign::Gate& gate,
                                            const RoundsEstimate& estimate);

// For profiles that cannot take turns. The incumbent goes on until half of its samples would pass
// against the rest. The candidate stops by a stricter gate, since it must also hold against the
// incumbent's repeat.
bool equal_would_pass(const campaign::Gate& gate, const Samples& samples);
campaign::Gate with_room_to_spare(campaign::Gate gate);

// Whether another launch would narrow the bounds more than as many rounds again of this one.
bool wants_another_launch(const RoundsEstimate& estimate, const Measure& ours);

}  // namespace qualify::steps
