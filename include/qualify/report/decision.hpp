// A decision for a terminal, a pull request or a CI dashboard.
#pragma once

#include <string>

#include "qualify/campaign/load.hpp"
#include "qualify/decide/decide.hpp"
#include "qualify/decide/decision.hpp"
#include "qualify/decide/forecast.hpp"
#include "qualify/decide/stored_run.hpp"

namespace qualify::report {

// `private_changes` are the differences that the decision withholds.
std::string decision_text(const decide::Decision& decision, bool colour,
                          const std::vector<std::string>& private_changes = {});
std::string decision_markdown(const decide::Decision& decision);
std::string decision_junit(const decide::Decision& decision);

// One HTML page that needs nothing else. Its size does not grow with the number of attempts.
std::string run_page(const decide::StoredRun& run, const decide::Options& options);

// What `qualify check` prints.

std::string forecast_text(const campaign::LoadedCampaign& loaded, const decide::Forecast& forecast);
std::string forecast_json(const campaign::LoadedCampaign& loaded, const decide::Forecast& forecast);

}  // namespace qualify::report
