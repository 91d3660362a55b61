// Each variant is judged as if it had been the only candidate.
#pragma once

#include "judgement.hpp"

namespace qualify::decide {

using Outcomes = std::map<StepAndProfile, steps::Outcome>;

// Without the other variants, and with this one called "candidate".
Timeline timeline_of_variant(Timeline timeline, const campaign::Campaign& campaign,
                             const std::string& variant);
Outcomes outcomes_of_variant(Outcomes outcomes, const campaign::Campaign& campaign,
                             const std::string& variant);

// The decision on the whole campaign, which is `promote` only if that of every variant is.
Decision decision_on_all(std::vector<Decision> variants, const campaign::Campaign& campaign);

}  // namespace qualify::decide
