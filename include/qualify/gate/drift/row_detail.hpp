// How the two sides of a drifted row differ.
#pragma once

#include "qualify/gate/drift/comparison.hpp"

namespace qualify::gate::drift {

struct FirstDifference {
  // Otherwise a token is a word, a run of white space, or any other character.
  bool models_tokens = false;
  std::size_t index = 0;
  std::string before;               // the last of what the two share
  std::optional<std::string> left;  // absent where that output has ended
  std::optional<std::string> right;
};

// Nothing unless both sides have an output, and those differ.
std::optional<FirstDifference> first_difference(const RowPair& row);

// Why the side is missing or invalid; empty if it is neither.
std::string problem_of(const steps::ReplayRow* side);

}  // namespace qualify::gate::drift
