#pragma once

#include "qualify/compare/comparison.hpp"

namespace qualify::compare {

// By packet, with "line/2" before "line/10", and then by repeat.
bool comes_before(const steps::ReplayRow& left, const steps::ReplayRow& right);

// Beside a subset control, only the control's rows are looked at.
Pair pair_rows(const ComparedRun& left, const ComparedRun& right, const std::string& step);

}  // namespace qualify::compare
