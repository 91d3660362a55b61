// How sure a relative gate can be of its ratio.
#pragma once

#include "rules.hpp"

namespace qualify::decide {

struct RatioEstimate {
  stats::Bounds bounds;
  std::size_t cases = 0;  // that both sides gave a sample for
};

// Nothing for a figure that is read, not estimated: its ratio is exact.
std::optional<RatioEstimate> estimate_ratio(const Evidence& run, const Measures& measures,
                                            const campaign::Gate& gate);

// About how many cases would settle a gate that `cases` left open.
std::optional<std::size_t> cases_to_settle(const GateResult& result, std::size_t cases);

// Why a relative speed gate that passes may flatter the candidate. Empty if nothing suggests so.
std::string flattery(const Measures& measures, const campaign::Gate& gate);

}  // namespace qualify::decide
