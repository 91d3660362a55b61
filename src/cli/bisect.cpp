#include "qualify/runner/bisect.hpp"

#include <csignal>
#include <memory>
#include <tuple>

#include "command.hpp"
#include "options.hpp"
#include "qualify/base/errors.hpp"
#include "qualify/base/json_fields.hpp"
#include "qualify/base/text.hpp"
#include "qualify/report/summary.hpp"
#include "qualify/runner/origin.hpp"
#include "terminal_progress.hpp"

namespace qualify::runner {
QUALIFY_JSON_FIELDS(Cause, settings, needed_to_start, failure)
QUALIFY_JSON_FIELDS(Launched, variant, settings, result)
QUALIFY_JSON_FIELDS(Bisection, settings, checks, launches, finished, causes, harmless)
}  // namespace qualify::runner

namespace qualify::cli {
namespace {

bool names_a_cause(const runner::Bisection& found) {
  return !found.causes.empty() && !found.causes.front().settings.empty();
}

std::string cause_text(const runner::Cause& cause) {
  std::vector<std::string> harmful = cause.settings;
  std::erase_if(harmful, [&](const std::string& one) { return has(cause.needed_to_start, one); });
  const bool needs_others = !harmful.empty() && !cause.needed_to_start.empty();
  return fmt::format(
      "Cause: {}{}\n  {}\n", joined(needs_others ? harmful : cause.settings, " together with "),
      needs_others ? ", which does not start without " + joined(cause.needed_to_start, " and ")
                   : "",
      cause.failure);
}

std::string answer_text(const runner::Bisection& found) {
  if (names_a_cause(found)) {
    return joined(mapped(found.causes, cause_text), "");
  }
  if (!found.causes.empty()) {
    return "No cause: the failure comes with none of the settings too.\n  " +
           found.causes.front().failure + '\n';
  }
  if (found.finished) {
    const auto whole =
        std::ranges::find(found.launches, found.settings, &runner::Launched::settings);
    return whole != found.launches.end() && whole->result != "passes"
               ? "No cause: the launch with all the settings showed nothing either way.\n"
               : "No cause: the failure did not come back, even with all the settings.\n";
  }
  std::vector<std::string> fewest = found.settings;
  for (const runner::Launched& launch : found.launches) {
    if (launch.result == "fails" && launch.settings.size() < fewest.size()) {
      fewest = launch.settings;
    }
  }
  return fmt::format("No cause yet. The fewest settings that were seen to fail: {}\n",
                     joined(fewest, ", "));
}

std::string bisection_text(const runner::Bisection& found) {
  std::string text = answer_text(found);
  if (!found.harmless.empty()) {
    text += fmt::format(
        "The others pass those checks together. Next, make a run with only these:\n  {}\n",
        joined(found.harmless, ", "));
  }
  if (found.finished && has(found.launches, "unclear", &runner::Launched::result)) {
    text +=
        "An unclear launch counts as no failure, so fewer settings may do. A larger --budget may "
        "tell.\n";
  }
  if (!found.finished) {
    text += "The search was cut short.\n";
    for (const decide::Finding& reason : found.run.decision.value_or(decide::Decision()).reasons) {
      if (reason.step.empty() && reason.attribution == decide::Attribution::environment) {
        text += fmt::format("  {}\n", reason.message);
      }
    }
  }
  report::Table table{{{"Launch", "result", "settings"}}, 3};
  for (const runner::Launched& launch : found.launches) {
    table.rows.push_back({launch.variant, launch.result,
                          launch.settings.empty() ? "none" : joined(launch.settings, ", ")});
  }
  return fmt::format("{}\nRepeated: {}\n{}", printable(text), printable(joined(found.checks, ", ")),
                     table_text(table));
}

}  // namespace

std::function<int()> bisect_command(const Arguments& arguments) {
  struct Given : ServersOptions {
    RunArguments run;
  };
  const auto given = std::make_shared<Given>();
  given->declare(arguments);
  given->run.declare_bundle(arguments);
  arguments.if_given("--budget", given->run.budget,
                     "The longest that it may take. By default, 30m");
  arguments.format(given->run.format, {"text", "json"});

  return [given] {
    const runner::RunOptions options{.out = given->run.out,
                                     .store = given->run.store,
                                     .key_file = signing_key(given->run.key),
                                     .budget = given->run.budget_seconds(),
                                     .began = given->run.began};
    const decide::StoredRun run = given->open();
    const auto [profile, refusal] = given->judge(run);
    if (!given->vouches_for(run, options.key_file)) {
      throw InputError(
          "another key signed that run, and a bisection runs its commands; if you trust it, name "
          "that key with --trust");
    }
    const campaign::LoadedCampaign servers = runner::servers_of(run, given->campaign_file);
    std::ignore = std::signal(SIGPIPE, SIG_IGN);
    TerminalProgress progress;
    const runner::Bisection found =
        runner::bisect(run, refusal, profile, servers, options, progress);
    progress.finish();
    print_result(given->run.format == "json" ? pretty_json(found) : bisection_text(found));
    finish_results_or_warn();
    print_message("Evidence: " + found.run.bundle.string());
    return exit_code_of(found.run, names_a_cause(found) ? success : do_not_promote);
  };
}

}  // namespace qualify::cli
