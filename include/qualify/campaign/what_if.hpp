// Other rules for the same evidence. They were not declared before the run, so the answer is only a
// what-if.
#pragma once

#include <filesystem>

#include "qualify/campaign/plan.hpp"

namespace qualify::campaign {

// The bundle's campaign, with the policy file's `gate`, `policy` and `require` in place of its own,
// and the grading keys of any `step` that the file names by id. Throws CampaignError.
Campaign what_if(const evidence::Bundle& bundle, const Plan& plan,
                 const std::filesystem::path& policy_file, const StepKinds& kinds);

}  // namespace qualify::campaign
