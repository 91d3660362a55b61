// One attempt, on one line with its newline.
#pragma once

#include <string>

#include "qualify/steps/outcome.hpp"

namespace qualify::report {

std::string attempt_text(const std::string& step, const std::string& profile,
                         const steps::Attempt& attempt);
std::string attempt_json(const std::string& step, const std::string& profile,
                         const steps::Attempt& attempt);

}  // namespace qualify::report
