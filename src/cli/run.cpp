#include <re2/re2.h>

#include <csignal>
#include <memory>
#include <nlohmann/json.hpp>
#include <tuple>
#include <utility>

#include "command.hpp"
#include "default_campaign.hpp"
#include "options.hpp"
#include "qualify/base/errors.hpp"
#include "qualify/base/text.hpp"
#include "qualify/bundle/layout.hpp"
#include "qualify/runner/check.hpp"
#include "qualify/runner/run.hpp"
#include "qualify/steps/kinds.hpp"
#include "qualify/steps/shard.hpp"
#include "terminal_progress.hpp"

namespace qualify::cli {
namespace {

constexpr double longest_budget = 365 * 86400;

// The campaign as `--shard 2/4` cuts it down; or as it is, if `shard` is empty.
campaign::LoadedCampaign with_shard(campaign::LoadedCampaign loaded, const std::string& shard) {
  if (shard.empty()) {
    return loaded;
  }
  steps::Shard part;
  if (!RE2::FullMatch(shard, R"((\d+)/(\d+))", &part.number, &part.count) || part.number == 0 ||
      part.number > part.count || part.count > steps::most_shards) {
    throw InputError("--shard takes a number and a count of at most 1000, as in 2/4");
  }
  return steps::as_shard(loaded, part);
}

int run_default(const DefaultCampaign& servers, RunArguments given, const std::string& shard) {
  if (given.resume) {
    throw InputError("--resume needs the run's folder, or its campaign");
  }
  if ((servers.url + servers.baseline).empty() || !servers.has_candidate()) {
    throw InputError(
        "name a campaign; or --url, with --try or --candidate-url; see `qualify help run`");
  }
  given.keep_campaign = true;
  return run_and_report(
      with_shard(campaign::load_campaign_text(bundle::layout::kept_campaign, servers.text(),
                                              steps::step_kinds()),
                 shard),
      given);
}

}  // namespace

void RunArguments::declare_bundle(const Arguments& arguments) {
  arguments.optional("--out", out, "The bundle to write. By default, a new folder in the store");
  arguments.optional("--store", store, "The folder of runs");
  arguments.optional("--key", key, "The signing key. By default the user's own; made on first use");
}

void RunArguments::declare(const Arguments& arguments) {
  declare_bundle(arguments);
  arguments.flag("--smoke", smoke, "Try a few cases of each step. Such a run never promotes");
  arguments.format(format, decision_formats());
}

std::optional<double> RunArguments::budget_seconds() const {
  const std::optional<double> seconds = campaign::parse_duration(budget);
  if (!budget.empty() && !(seconds > 0 && seconds < longest_budget)) {
    throw InputError("--budget takes a time with its unit, such as 90s, 5m or 1h30m");
  }
  return seconds;
}

int run_and_report(const campaign::LoadedCampaign& loaded, const RunArguments& given) {
  const std::optional<double> budget = given.budget_seconds();
  runner::check_on_this_host(loaded);
  if (!given.smoke && !given.resume) {
    runner::check_strength(loaded);
  }
  // From the first message on, a reader that has gone away must not end the run.
  std::ignore = std::signal(SIGPIPE, SIG_IGN);
  const fs::path key_file = signing_key(given.key);
  TerminalProgress progress;
  const runner::RunResult result = (given.resume ? runner::resume_campaign : runner::run_campaign)(
      loaded,
      {given.out, given.store, key_file, given.smoke, given.keep_campaign, budget, given.began},
      progress);
  progress.finish();

  const int code = result.decision ? print_decision(*result.decision, given.format, result.bundle)
                                   : do_not_promote;
  finish_results_or_warn();
  if (std::error_code unseen; fs::exists(result.bundle, unseen)) {
    print_message("Evidence: " + result.bundle.string());
  }
  if (given.keep_campaign && code == do_not_promote && result.decision) {
    print_message(
        "The campaign, to copy and edit: " +
        (result.bundle / bundle::layout::private_folder / bundle::layout::kept_campaign).string());
  }
  if (result.decision && result.decision->can_be_resumed && result.call_for_help.empty() &&
      (given.keep_campaign || fs::exists(loaded.source.file))) {
    print_message("To go on: " + shell_line({"qualify", "run", "--resume", result.bundle}) +
                  (given.key.empty() ? "" : " --key " + shell_line({given.key})));
  }
  return exit_code_of(result, code);
}

int exit_code_of(const runner::RunResult& result, int otherwise) {
  if (!result.call_for_help.empty()) {
    print_message('\n' + result.call_for_help);
    return incumbent_not_back;
  }
  return result.signal != 0 ? signal_base + result.signal : otherwise;
}

std::function<int()> run_command(const Arguments& arguments) {
  struct Given : RunArguments {
    std::string shard;
    std::string campaign;
    std::string bundle;
    DefaultCampaign servers;
  };
  const auto given = std::make_shared<Given>();
  arguments.optional("CAMPAIGN", given->campaign,
                     "A TOML or JSON file. Leave it out to run the default campaign");
  arguments.optional("BUNDLE", given->bundle, "With --resume, the run. By default, the latest");
  arguments.flag("--resume", given->resume, "Go on with a run that was cut short");
  given->servers.declare(arguments);
  given->declare(arguments);
  arguments.if_given("--budget", given->budget,
                     "The longest that it may take, such as 5m, in place of the campaign's");
  arguments.optional("--shard", given->shard, "Ask only a share of the cases, such as 2/4");

  return [given] {
    if (given->campaign.empty()) {
      return run_default(given->servers, *given, given->shard);
    }
    if (given->servers.is_asked_for()) {
      throw InputError(
          "{} says what to run, so it takes no --url, --candidate-url, --try, --model, "
          "--api-key-env, "
          "--traffic or --accept; put those in the file, as `qualify init` does when given them",
          given->campaign);
    }
    if (!given->resume && !given->bundle.empty()) {
      throw InputError("run takes one campaign; to name the bundle, use --out");
    }
    // A bundle alone will do, since it knows where its campaign is.
    if (given->resume && fs::is_directory(given->campaign)) {
      given->out = given->campaign;
      return run_and_report(with_shard(runner::campaign_to_resume(given->out), given->shard),
                            *given);
    }
    given->out = given->bundle.empty() ? given->out : given->bundle;
    const auto with_baseline = [&](Json& document) {
      if (!given->servers.baseline.empty() && document.is_object()) {
        if (document.contains("/incumbent/stop"_json_pointer) &&
            contains(document.dump(), R"("exclusive":true)")) {
          throw InputError(
              "with --baseline nothing is stopped, so the exclusive candidate would start beside "
              "the incumbent.\nLeave it out: the run asks the incumbent all that it needs before "
              "it stops it. Or, on another machine, write baseline under [incumbent]");
        }
        document[campaign::incumbent_name] = {{"baseline", fs::absolute(given->servers.baseline)}};
      }
    };
    return run_and_report(
        with_shard(campaign::load_campaign(given->campaign, steps::step_kinds(),
                                           campaign::Paths::must_exist, with_baseline),
                   given->shard),
        *given);
  };
}

}  // namespace qualify::cli
