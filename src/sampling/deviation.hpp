#pragma once

#include <span>

#include "qualify/sampling/grade.hpp"

namespace qualify::sampling {

// Throws std::invalid_argument unless there is a summary for each row and each fits its row.
void require_fit(Shape shape, std::span<const RowSummary> summaries);

// The reference must not have refused the row.
Deviation measure_deviation(std::span<const float> row, const Reference& reference,
                            const KeptSet& kept);

}  // namespace qualify::sampling
