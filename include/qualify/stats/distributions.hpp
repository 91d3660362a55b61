// The last bits of these depend on the machine's math library, so each result is rounded to six
// decimals, in the direction that claims less. What is computed from them is then the same
// everywhere.
#pragma once

#include <cstddef>

namespace qualify::stats {

// Exact (Clopper-Pearson) one-sided bounds on a rate. 30 of 30 at 0.95 gives at least 0.905.
double rate_at_least(std::size_t passes, std::size_t trials, double confidence);
double rate_at_most(std::size_t passes, std::size_t trials, double confidence);

double student_t_quantile(std::size_t degrees_of_freedom, double probability);

// The chance of at least `heads` in `tosses` of a fair coin.
double fair_coin_tail(std::size_t heads, std::size_t tosses);

}  // namespace qualify::stats
