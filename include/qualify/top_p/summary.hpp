// What a kernel did to its input, small enough to store. Together with the logits, a summary holds
// everything that grading needs.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "qualify/top_p/logits.hpp"

namespace qualify::top_p {

// Any set of a row's tokens, as a prefix of the reference order and the exceptions to it.
struct KeptSet {
  std::optional<Token> through;  // the prefix's last token; nothing for the empty prefix
  std::vector<Token> flipped;    // ascending: dropped if inside the prefix, kept if outside

  bool operator==(const KeptSet&) const = default;
};

// "139002" or "none" for a prefix, then "^5,77" for a few exceptions or "#" and a hexadecimal
// bitmap for many. Never longer than vocabulary / 4 + 10 characters.
std::string to_text(const KeptSet& kept);

// Gives nothing for malformed text or a token outside the vocabulary. Safe on any input.
std::optional<KeptSet> kept_set_from_text(std::string_view text, std::uint32_t vocabulary);

// The members, in ascending order of id.
std::vector<Token> kept_tokens(const KeptSet& kept, std::span<const float> row);

struct RowSummary {
  KeptSet kept;                        // the tokens whose output is finite
  std::optional<Token> first_altered;  // its output is neither the input's bits nor -inf

  bool operator==(const RowSummary&) const = default;
};

// Both throw std::invalid_argument unless `output` has the input's size.
RowSummary summarize(std::span<const float> input, std::span<const float> output);
std::vector<RowSummary> summarize(const Logits& input, std::span<const float> output,
                                  unsigned threads = all_cores);

}  // namespace qualify::top_p
