#include <memory>

#include "command.hpp"
#include "output.hpp"
#include "qualify/evidence/errors.hpp"
#include "qualify/gate/regrade.hpp"
#include "qualify/report/attempt.hpp"

namespace qualify::cli {
namespace {

// The incumbent's checks before and after the trial are shown only when named.
std::vector<const campaign::Step*> steps_to_show(const campaign::Campaign& campaign,
                                                 const std::string& id) {
  std::vector<const campaign::Step*> chosen;
  std::vector<std::string> ids;
  for (const campaign::Step* step : campaign.all_steps()) {
    ids.push_back(step->id);
    if (id.empty() ? !step->id.starts_with('_') : step->id == id) {
      chosen.push_back(step);
    }
  }
  if (chosen.empty()) {
    throw evidence::InputError("the bundle has no step " + campaign::in_quotes(id) + "; " +
                               campaign::suggest(id, ids));
  }
  return chosen;
}

}  // namespace

std::function<int()> show_command(const Arguments& arguments) {
  struct Given {
    std::string bundle;
    std::string step;
    bool failed_only = false;
    std::string format;
  };
  const auto given = std::make_shared<Given>();
  arguments.required("BUNDLE", given->bundle, "A run's folder");
  arguments.optional("STEP", given->step, "Only this step; or _baseline or _restored");
  arguments.flag("--failed", given->failed_only, "Only the attempts that failed");
  arguments.format(given->format, {"text", "json"});

  return [given] {
    const gate::Run run(given->bundle);
    const auto render = given->format == "json" ? report::attempt_json : report::attempt_text;
    for (const campaign::Step* step : steps_to_show(run.plan.campaign, given->step)) {
      for (const std::string& profile : step->profiles) {
        gate::regrade(run, *step, profile, [&](const steps::Attempt& attempt) {
          if (!given->failed_only || !attempt.passed()) {
            print_result(render(step->id, profile, attempt));
          }
        });
      }
    }
    return success;
  };
}

}  // namespace qualify::cli
