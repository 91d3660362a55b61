#include <csignal>
#include <memory>
#include <nlohmann/json.hpp>
#include <tuple>

#include "command.hpp"
#include "default_campaign.hpp"
#include "options.hpp"
#include "qualify/base/errors.hpp"
#include "qualify/base/text.hpp"
#include "qualify/bundle/layout.hpp"
#include "qualify/runner/check.hpp"
#include "qualify/runner/run.hpp"
#include "qualify/steps/kinds.hpp"
#include "terminal_progress.hpp"

namespace qualify::cli {
namespace {

constexpr const char* never_asked = "http://candidate.invalid/v1";

// The candidate need not exist on this machine, so only its place in the steps is kept.
void keep_the_incumbent(Json& document, const DefaultCampaign& server) {
  Json table = document.value(campaign::incumbent_name, Json::object());
  if (!server.url.empty() && table.is_object()) {
    for (const char* key : {"baseline", "command", "start", "stop", "close", "open"}) {
      table.erase(key);
    }
    const runner::FirstLook look =
        runner::look_at_server(server.url, table.value("api_key_env", server.api_key_env),
                               table.value("model", server.model), true);
    table["url"] = look.url;
    if (!look.model.empty()) {
      table["model"] = look.model;
    }
    if (!server.api_key_env.empty()) {
      table["api_key_env"] = server.api_key_env;
    }
    if (!look.process_visible) {
      document["policy"]["identity"] = "declared";
    }
  }
  if (!table.contains("url") && !table.contains("command")) {
    throw InputError("the campaign has no incumbent to record; name one with --url");
  }
  document[campaign::incumbent_name] = table;
  document[campaign::candidate_name] = {{"url", never_asked}, {"router_url", never_asked}};
  document.erase("variant");
}

campaign::LoadedCampaign campaign_to_record(const std::string& file,
                                            const DefaultCampaign& server) {
  if (file.empty() && server.url.empty()) {
    throw InputError("name the server to record with --url, or a campaign that has an incumbent");
  }
  if (file.empty()) {
    return campaign::load_campaign_text(bundle::layout::kept_campaign, server.text(),
                                        steps::step_kinds());
  }
  if (!server.traffic.empty()) {
    throw InputError("{} says what to ask, so it takes no --traffic; give it a traffic step", file);
  }
  return campaign::load_campaign(file, steps::step_kinds(), campaign::Paths::must_exist,
                                 [&](Json& document) { keep_the_incumbent(document, server); });
}

int report_recording(const runner::RunResult& result) {
  std::vector<decide::Finding> faults = result.decision.value_or(decide::Decision()).reasons;
  std::erase_if(faults, [](const auto& one) { return one.message == decide::only_a_recording; });
  if (result.decision && faults.empty()) {
    print_message(fmt::format(
        "Recorded the server {:.16} in {}. To compare a candidate with it:\n  {} --candidate-url "
        "URL",
        result.decision->identities.at(campaign::incumbent_name), result.bundle.string(),
        shell_line({"qualify", "run", "--baseline", result.bundle})));
    return success;
  }
  print_error("the recording is not whole",
              joined(mapped(faults, &decide::Finding::message), "\n"));
  return exit_code_of(result, do_not_promote);
}

}  // namespace

std::function<int()> record_command(const Arguments& arguments) {
  struct Given : RunArguments {
    std::string campaign;
    DefaultCampaign server{.is_recording = true};
  };
  const auto given = std::make_shared<Given>();
  arguments.optional("CAMPAIGN", given->campaign, "What to ask. By default, the default campaign");
  arguments.required("--out", given->out, "The folder to write");
  given->server.declare(arguments);
  arguments.optional("--key", given->key,
                     "The signing key. By default the user's own; made on first use");
  arguments.if_given("--budget", given->budget,
                     "The longest that it may take, such as 5m, in place of the campaign's");

  return [given] {
    const std::optional<double> budget = given->budget_seconds();
    const campaign::LoadedCampaign loaded = campaign_to_record(given->campaign, given->server);
    runner::check_on_this_host(loaded);
    std::ignore = std::signal(SIGPIPE, SIG_IGN);
    const fs::path key_file = signing_key(given->key);
    TerminalProgress progress;
    const runner::RunResult result =
        runner::run_campaign(loaded,
                             {given->out, given->store, key_file, false, given->campaign.empty(),
                              budget, given->began, true},
                             progress);
    progress.finish();
    return report_recording(result);
  };
}

}  // namespace qualify::cli
