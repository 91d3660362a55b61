// Reduces an outside harness's result files to facts that may be published.
#pragma once

#include <string>
#include <vector>

#include "qualify/campaign/value.hpp"
#include "qualify/steps/harness_action.hpp"

namespace qualify::steps {

// Adds the cases and the step's declared scores from each file, JUnit XML or JSON. A file that
// cannot be understood sets the run's cause. No message or output of the harness is taken over.
void add_harness_results(const std::vector<std::string>& files, const campaign::Value& settings,
                         HarnessRun& run);

}  // namespace qualify::steps
