// Each variant is judged as if it had been the only candidate.
#pragma once

#include "judgement.hpp"

namespace qualify::gate {

using Outcomes = std::map<StepAndProfile, steps::Outcome>;

// Without the other variants, and with this one called "candidate".
History history_of_variant(History history, const campaign::Campaign& campaign,
                           const std::string& variant);
Outcomes outcomes_of_variant(Outcomes outcomes, const campaign::Campaign& campaign,
                             const std::string& variant);

// The decision on the whole campaign, which is `promote` only if that of every variant is.
Decision decision_on_all(std::vector<Decision> variants, const campaign::Campaign& campaign);

}  // namespace qualify::gate
