// The parts of a run's page. Each gives nothing where the run has nothing to show.
#pragma once

#include <map>
#include <string>

#include "qualify/decide/decision.hpp"
#include "qualify/decide/stored_run.hpp"
#include "qualify/report/page.hpp"

namespace qualify::report::html {

Tone tone_of(decide::Status status);
// A profile is drawn alike in every chart.
std::size_t look_of(const campaign::Campaign& campaign, const std::string& profile);

Html gate_figures(const std::vector<decide::GateResult>& gates);
Html results_tables(const decide::Decision& decision);
Html variants_table(const decide::Decision& decision);

using OutcomesByProfile = std::map<std::string, steps::Outcome>;
Html distribution_charts(const campaign::Campaign& campaign, const OutcomesByProfile& outcomes);
Html sweep_charts(const campaign::Campaign& campaign, const OutcomesByProfile& outcomes);

Html memory_charts(const decide::StoredRun& run);
Html identity_tables(const decide::StoredRun& run);

}  // namespace qualify::report::html
