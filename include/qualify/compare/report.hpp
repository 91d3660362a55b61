#pragma once

#include <string>

#include "qualify/compare/comparison.hpp"

namespace qualify::report {

std::string comparison_text(const compare::Comparison& comparison);
std::string comparison_markdown(const compare::Comparison& comparison);
// One HTML page that stands alone.
std::string comparison_page(const compare::Comparison& comparison);

}  // namespace qualify::report
