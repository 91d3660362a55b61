#include <map>
#include <memory>

#include "command.hpp"
#include "output.hpp"
#include "qualify/base/errors.hpp"
#include "qualify/base/text.hpp"
#include "qualify/decide/withheld.hpp"
#include "qualify/import/kind.hpp"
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
    throw InputError("the bundle has no step " + campaign::in_quotes(id) + "; " +
                     campaign::suggest(id, ids));
  }
  return chosen;
}

struct ShowArguments {
  std::string bundle;
  std::string step;
  bool failed_only = false;
  bool curl = false;
  std::string url;
  std::string format;
};

void show_attempts(const decide::StoredRun& run, const campaign::Step& step,
                   const std::string& profile, const ShowArguments& given) {
  if (decide::is_withheld(run, step, profile)) {
    print_message("The attempts of " + step.id + " on " + profile + " are withheld from this copy");
  }
  const auto render = given.format == "json" ? report::attempt_json : report::attempt_text;
  const report::CurlWriter curl(run, step, profile, given.url);
  std::map<std::uint64_t, protocol::HttpCall> calls;  // of the attempts not yet graded
  const auto keep_call = [&](const steps::Action& action) {
    if (const auto* http = std::get_if<steps::HttpAction>(&action.request);
        http != nullptr && given.curl) {
      calls[action.id] = http->call;
    }
  };
  const auto print = [&](const steps::Attempt& attempt) {
    // As a comment, the attempt's line leaves a script that can be run.
    std::string text = given.curl
                           ? "# " + visible(step.id + " " + profile + " " + attempt.id) + "\n"
                           : render(step.id, profile, attempt);
    for (const std::uint64_t id : attempt.observations) {
      if (const auto call = calls.extract(id)) {
        text += curl.command(call.mapped());
      }
    }
    if (!given.failed_only || !attempt.passed()) {
      print_result(text);
    }
  };
  decide::regrade(run, step, profile, print, keep_call);
}

}  // namespace

std::function<int()> show_command(const Arguments& arguments) {
  const auto given = std::make_shared<ShowArguments>();
  arguments.required("BUNDLE", given->bundle, "A run's folder");
  arguments.optional("STEP", given->step, "Only this step; or _baseline or _restored");
  arguments.flag("--failed", given->failed_only, "Only the attempts that failed");
  arguments.flag("--curl", given->curl, "Print commands that repeat the requests");
  arguments.optional("--url", given->url, "With --curl: the server to send them to");
  arguments.format(given->format, {"text", "json"});

  return [given] {
    const decide::StoredRun run(given->bundle, steps::bundle_kinds());
    for (const campaign::Step* step : steps_to_show(run.plan.campaign, given->step)) {
      for (const std::string& profile : step->profiles) {
        show_attempts(run, *step, profile, *given);
      }
    }
    return success;
  };
}

}  // namespace qualify::cli
