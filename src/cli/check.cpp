#include <memory>

#include "command.hpp"
#include "qualify/report/decision.hpp"
#include "qualify/runner/check.hpp"
#include "qualify/runner/store.hpp"
#include "terminal_progress.hpp"

namespace qualify::cli {

std::function<int()> check_command(const Arguments& arguments) {
  struct Given {
    std::string campaign;
    std::string store = runner::default_store;
    std::string format;
  };
  const auto given = std::make_shared<Given>();
  arguments.required("CAMPAIGN", given->campaign, "A TOML or JSON file");
  arguments.optional("--store", given->store, "The folder of runs, for how long starts have taken");
  arguments.format(given->format, {"text", "json"});

  return [given] {
    const auto loaded = campaign::load_campaign(given->campaign, steps::step_kinds());
    runner::check_on_this_host(loaded);
    runner::check_strength(loaded);
    TerminalProgress progress;
    const decide::Paces paces = runner::measure_paces(loaded, given->store, progress);
    progress.finish();
    const decide::Forecast forecast = decide::forecast(loaded.campaign, loaded.inputs, paces);
    print_result(given->format == "json" ? report::forecast_json(loaded, forecast)
                                         : report::forecast_text(loaded, forecast));
    return success;
  };
}

}  // namespace qualify::cli
