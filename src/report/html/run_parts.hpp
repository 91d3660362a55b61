// The parts of a run's page. Each gives nothing where the run has nothing to show.
#pragma once

#include <map>
#include <string>

#include "page.hpp"
#include "qualify/gate/decision.hpp"
#include "qualify/gate/regrade.hpp"

namespace qualify::report::html {

Tone tone_of(gate::Status status);
// A profile is drawn alike in every chart.
std::size_t look_of(const campaign::Campaign& campaign, const std::string& profile);

Html gate_figures(const std::vector<gate::GateResult>& gates);
Html results_tables(const gate::Decision& decision);
Html variants_table(const gate::Decision& decision);

using OutcomesByProfile = std::map<std::string, steps::Outcome>;
Html distribution_charts(const campaign::Campaign& campaign, const OutcomesByProfile& outcomes);
Html sweep_charts(const campaign::Campaign& campaign, const OutcomesByProfile& outcomes);

Html memory_charts(const gate::Run& run);
Html identity_tables(const gate::Run& run);

}  // namespace qualify::report::html
