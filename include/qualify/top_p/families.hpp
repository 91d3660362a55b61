// Inputs built to find one kind of bug each. Like the ordinary logits, they are the same bits on
// every machine. Some hold rows that have no right answer, to see that the other rows survive them.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "qualify/top_p/logits.hpp"

namespace qualify::top_p {

inline constexpr std::uint32_t least_family_vocabulary = 256;

// Its tensor has many ties, and is there to be run more than once.
inline constexpr std::string_view repeats_family = "repeats";

std::vector<std::string> family_names();

// The shapes of the tensors that generate_family() gives, in order.
std::vector<Shape> family_shapes(std::string_view family, std::uint32_t vocabulary);

// Both throw std::invalid_argument for an unknown family or too small a vocabulary.
std::vector<Problem> generate_family(std::string_view family, std::uint64_t seed,
                                     std::uint32_t vocabulary);

}  // namespace qualify::top_p
