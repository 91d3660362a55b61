#include "qualify/runner/check.hpp"

#include <memory>

#include "command.hpp"
#include "qualify/report/decision.hpp"

namespace qualify::cli {
namespace {

// As in a starter campaign that nobody has edited.
bool tries_a_server_against_itself(const campaign::LoadedCampaign& loaded) {
  const campaign::Profile* incumbent = loaded.campaign.profile(campaign::incumbent_name);
  const campaign::Profile* candidate = loaded.campaign.profile(campaign::candidate_name);
  if (incumbent == nullptr || candidate == nullptr ||
      candidate->launch != campaign::Launch::attached) {
    return false;
  }
  const campaign::Access one = loaded.access(*incumbent);
  const campaign::Access other = loaded.access(*candidate);
  return one.url == other.url && one.model == other.model;
}

}  // namespace

std::function<int()> check_command(const Arguments& arguments) {
  struct Given {
    std::string campaign;
    std::string format;
  };
  const auto given = std::make_shared<Given>();
  arguments.required("CAMPAIGN", given->campaign, "A TOML or JSON file");
  arguments.format(given->format, {"text", "json"});

  return [given] {
    const auto loaded = campaign::load_campaign(given->campaign, steps::step_kinds());
    decide::Forecast forecast =
        decide::forecast(loaded.campaign, loaded.inputs, runner::check_on_this_host(loaded));
    if (tries_a_server_against_itself(loaded)) {
      forecast.warnings.emplace_back(
          "the candidate has the incumbent's url and model, so only their requests can differ");
    }
    print_result(given->format == "json" ? report::forecast_json(loaded, forecast)
                                         : report::forecast_text(loaded, forecast));
    return success;
  };
}

}  // namespace qualify::cli
