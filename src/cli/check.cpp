#include "qualify/runner/check.hpp"

#include <memory>

#include "command.hpp"
#include "qualify/report/decision.hpp"

namespace qualify::cli {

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
    const decide::Forecast forecast =
        decide::forecast(loaded.campaign, loaded.inputs, runner::check_on_this_host(loaded));
    runner::check_strength(loaded);
    print_result(given->format == "json" ? report::forecast_json(loaded, forecast)
                                         : report::forecast_text(loaded, forecast));
    return success;
  };
}

}  // namespace qualify::cli
