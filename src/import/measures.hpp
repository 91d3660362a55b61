#pragma once

#include "qualify/import/table.hpp"
#include "qualify/steps/kind.hpp"

namespace qualify::steps::imported {

// It is not among kinds/, since the build offers all of those to campaigns.
const Kind& kind();

// The table's scores if it has any, else its timings.
void measure(const formats::Table& table, Outcome& outcome);

}  // namespace qualify::steps::imported
