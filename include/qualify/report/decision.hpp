// A decision for a terminal, a pull request or a CI dashboard.
#pragma once

#include <string>

#include "qualify/campaign/load.hpp"
#include "qualify/decide/decide.hpp"
#include "qualify/decide/decision.hpp"
#include "qualify/decide/forecast.hpp"
#include "qualify/decide/stored_run.hpp"
#include "qualify/report/brief.hpp"

namespace qualify::report {

// For a terminal: the answer, its cause and what to do next; and all the rest.
std::string decision_text(const decide::Decision& decision, const Whereabouts& where, bool colour);
std::string details_text(const decide::Decision& decision);

std::string decision_markdown(const decide::Decision& decision);
std::string decision_junit(const decide::Decision& decision);

// One HTML page that needs nothing else. Its size does not grow with the number of attempts.
std::string run_page(const decide::StoredRun& run, const decide::Options& options);

// What `qualify check` prints.

std::string forecast_text(const campaign::LoadedCampaign& loaded, const decide::Forecast& forecast);
std::string forecast_json(const campaign::LoadedCampaign& loaded, const decide::Forecast& forecast);

}  // namespace qualify::report
