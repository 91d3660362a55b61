#pragma once

#include <span>

#include "qualify/top_p/grade.hpp"

namespace qualify::top_p {

// Throws std::invalid_argument unless there is a summary for each row and each fits its row.
void require_fit(Shape shape, std::span<const RowSummary> summaries);

// The reference must not have refused the row.
Deviation measure_deviation(std::span<const float> row, const Reference& reference,
                            const KeptSet& kept);

}  // namespace qualify::top_p
