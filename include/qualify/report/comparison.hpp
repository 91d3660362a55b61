#pragma once

#include <string>

#include "qualify/gate/drift/comparison.hpp"

namespace qualify::report {

std::string comparison_text(const gate::drift::Comparison& comparison);
std::string comparison_markdown(const gate::drift::Comparison& comparison);
// One HTML page that stands alone.
std::string comparison_page(const gate::drift::Comparison& comparison);

}  // namespace qualify::report
