// What `qualify check` prints.
#pragma once

#include <string>

#include "qualify/campaign/load.hpp"
#include "qualify/gate/forecast.hpp"

namespace qualify::report {

std::string forecast_text(const campaign::LoadedCampaign& loaded, const gate::Forecast& forecast);
std::string forecast_json(const campaign::LoadedCampaign& loaded, const gate::Forecast& forecast);

}  // namespace qualify::report
