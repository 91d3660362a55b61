// The top-p reference. Tokens are ordered by logit, highest first, and then by id; the reference
// keeps the shortest prefix of that order whose exact binary64 mass reaches p.
#pragma once

#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

#include "qualify/top_p/logits.hpp"

namespace qualify::top_p {

enum class Status {
  certified,  // the same set for any exp that is good to 16 ULP
  ambiguous,  // a prefix's mass lies within 2^-44 of p
  invalid_p,
  nan_logit,
  positive_infinity,
  no_finite_logit,
};

std::string_view name(Status status);

struct Reference {
  Status status = Status::no_finite_logit;
  std::uint32_t count = 0;  // 0 when the row is refused
  Token last_token = 0;     // the last of the kept prefix
  double total_weight = 0;  // the sum of exp(x - maximum); the same bits on every machine
  float maximum = 0;

  bool operator==(const Reference&) const = default;
};

// Throws std::invalid_argument for a row longer than max_vocabulary.
Reference reference(std::span<const float> row, float p);

// `p` has one entry for each row.
std::vector<Reference> reference(const Logits& logits, std::span<const float> p,
                                 unsigned threads = all_cores);

}  // namespace qualify::top_p
