#include "qualify/runner/verify.hpp"

#include <unistd.h>

#include <memory>

#include "command.hpp"
#include "options.hpp"
#include "qualify/base/errors.hpp"
#include "qualify/base/text.hpp"
#include "qualify/runner/origin.hpp"
#include "qualify/runner/places.hpp"
#include "terminal_progress.hpp"

namespace qualify::cli {
namespace {

struct VerifyOptions : ServersOptions {
  runner::LiveServer live;
  std::string wait = "30s";
  std::string format;
};

// The bundle alone will do for a server that needs no container, key or header.
std::optional<campaign::LoadedCampaign> servers_if_at_hand(const VerifyOptions& given,
                                                           const decide::StoredRun& run) {
  if (!given.campaign_file.empty()) {
    return runner::servers_of(run, given.campaign_file);
  }
  try {
    return given.vouches_for(run, runner::default_key_file())
               ? std::optional(runner::servers_of(run, ""))
               : std::nullopt;
  } catch (const std::runtime_error&) {
    return std::nullopt;
  }
}

std::string verification_text(const runner::Verification& found) {
  const std::vector<std::string> differences = found.differences();
  const std::string at = found.url.empty() ? "" : " at " + found.url;
  if (differences.empty()) {
    return fmt::format("Yes: what serves{} is what was qualified.\n  The run promotes. {}\n", at,
                       grounds_of(found));
  }
  std::string text = fmt::format("No: what serves{} is not what was qualified.\n", at);
  for (const std::string& difference : differences) {
    text += fmt::format("  - {}\n", difference);
  }
  // A pipe may lead to a log that anyone can read.
  if (::isatty(STDOUT_FILENO) == 1 && !found.private_differences.empty()) {
    text += fmt::format("  Private: {}\n", joined(found.private_differences, "; "));
  }
  return found.unseen.empty()
             ? text
             : text + fmt::format("  That goes by its answers alone: {}.\n", found.unseen);
}

}  // namespace

std::string grounds_of(const runner::Verification& found) {
  const std::string answers =
      found.answers_asked == 0
          ? "the bundle has no greedy answer to ask again"
          : fmt::format("it repeats {}", plural(found.answers_asked, "recorded answer"));
  return found.unseen.empty()
             ? fmt::format("The server has the identity that the run saw, and {}.", answers)
             : fmt::format(
                   "The server's process cannot be compared ({}), so this goes by its "
                   "answers alone: {}.",
                   found.unseen, answers);
}

std::function<int()> verify_command(const Arguments& arguments) {
  const auto given = std::make_shared<VerifyOptions>();
  given->declare(arguments);
  arguments.if_given("--url", given->live.url,
                     "The server. By default at the incumbent's address, or a service's own");
  arguments.optional("--model", given->live.model, "The model to ask for, if it lists several");
  arguments.optional("--api-key-env", given->live.api_key_env,
                     "The variable that holds the API key");
  arguments.optional("--wait", given->wait, "How long it may take to be ready");
  arguments.format(given->format, {"text", "json"});

  return [given] {
    const std::optional<double> seconds = campaign::parse_duration(given->wait);
    if (!(seconds >= 0 && seconds < 1e6)) {
      throw InputError("--wait takes a time with its unit, such as 90s or 5m");
    }
    given->live.wait_seconds = *seconds;
    const decide::StoredRun run = given->open();
    const auto [profile, decision] = given->judge(run);
    runner::Verification found;
    if (!decision.promote()) {
      found.obstacle = "the run does not promote: " + decision.reasons.front().headline();
    } else {
      QuietProgress progress;
      found = runner::verify_server(run, profile, servers_if_at_hand(*given, run), given->live,
                                    progress);
    }
    print_result(given->format == "json" ? found.json_text() : printable(verification_text(found)));
    return found.differences().empty() ? success : do_not_promote;
  };
}

}  // namespace qualify::cli
