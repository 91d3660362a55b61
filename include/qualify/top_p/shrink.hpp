// Cuts a failing input down to one that a person can read.
#pragma once

#include <cstdint>
#include <functional>

#include "qualify/top_p/logits.hpp"

namespace qualify::top_p {

// Drops rows, padding and tokens, and then rounds the logits, for as long as `fails` holds of the
// result. `row` is tried alone first. `may_go_on` is asked before each call of `fails`.
Problem shrink(Problem failing, std::uint32_t row, const std::function<bool(const Problem&)>& fails,
               const std::function<bool()>& may_go_on);

}  // namespace qualify::top_p
