// What one run showed of its candidate, in the form in which later plans name it.
#pragma once

#include <string>
#include <vector>

#include "qualify/decide/decision.hpp"
#include "qualify/decide/stored_run.hpp"

namespace qualify::decide {

// Sets decision.judged from the reasons so far, and then blocks on the earlier failures of the same
// candidate. For a decision that is complete but for its sign-offs.
void judge_lineage(const StoredRun& run, Decision& decision);

campaign::EarlierRun as_earlier_run(const StoredRun& run, const Decision& decision);

}  // namespace qualify::decide
