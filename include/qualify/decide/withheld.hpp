// A published copy may lack model text and cases. What rests on them cannot be graded again, and a
// grade that is missing never passes.
#pragma once

#include <set>
#include <string>

#include "qualify/decide/decision.hpp"
#include "qualify/decide/stored_run.hpp"

namespace qualify::decide {

namespace reason {
inline constexpr const char* evidence_withheld = "evidence_withheld";
}

// The step's inputs, and its observations of that profile.
std::set<std::string> files_behind(const StoredRun& run, const campaign::Step& step,
                                   const std::string& profile);

bool is_withheld(const StoredRun& run, const campaign::Step& step, const std::string& profile);

// Blocks for each step that is withheld, in place of the reasons that took it for one not run.
void judge_withheld(const StoredRun& run, Decision& decision);

}  // namespace qualify::decide
