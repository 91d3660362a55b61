#include "qualify/runner/switch.hpp"

#include <csignal>
#include <memory>
#include <tuple>

#include "command.hpp"
#include "options.hpp"
#include "qualify/base/errors.hpp"
#include "qualify/base/text.hpp"
#include "qualify/report/summary.hpp"
#include "qualify/runner/origin.hpp"
#include "terminal_progress.hpp"

namespace qualify::cli {
namespace {

struct SwitchOptions : ServersOptions {
  RunArguments record;
  bool back = false;

  runner::RunOptions for_the_record() const {
    std::ignore = std::signal(SIGPIPE, SIG_IGN);
    return {.out = record.out, .store = record.store, .key_file = signing_key(record.key)};
  }
};

// Empty if it is approved.
std::string why_not_approved(const SwitchOptions& given, const decide::Decision& decision) {
  if (!decision.promote()) {
    return "the run does not promote: " + report::finding_text(decision.reasons.front());
  }
  if (decision.promoted) {
    return "";
  }
  for (const decide::SignOffResult& one : decision.sign_offs) {
    if (one.content.is_approval()) {
      return fmt::format(
          "the approval by {} does not count: {}. --trust takes the run's key and the approver's",
          one.content.name, one.discount);
    }
  }
  return "nobody has approved the run. If that was done on a copy, put the copy's attestations/ "
         "into this folder. Otherwise whoever may approve it runs:\n  " +
         shell_line({"qualify", "approve", given.bundle});
}

int report_switch(const runner::SwitchResult& result, bool back) {
  const bool is_sure = result.run.call_for_help.empty();
  std::string text = result.outcome +
                     (is_sure && result.outcome.ends_with("serves") ? " at " + result.url : "") +
                     ".\n";
  if (result.run.switched && result.verification) {
    text += fmt::format("  {}\n", grounds_of(*result.verification));
  }
  for (const decide::Finding& reason : result.run.decision.value_or(decide::Decision()).reasons) {
    if (!result.run.switched && reason.code != decide::reason::not_run) {
      text += fmt::format("  - {}\n", reason.message);
    }
  }
  print_result(printable(text));
  finish_results_or_warn();
  if (!result.run.bundle.empty()) {
    print_message("Record: " + result.run.bundle.string());
  }
  if (result.run.switched && !back && !result.run.bundle.empty()) {
    print_message("To undo it: qualify switch --back");
  }
  return result.run.switched && is_sure ? success : exit_code_of(result.run, do_not_promote);
}

int go_back(const SwitchOptions& given) {
  const runner::Undo earlier = runner::switch_to_reverse(given.bundle);
  print_message(
      fmt::format("Going back on the switch in {}.\nThe progress below calls the server that "
                  "leaves the incumbent.",
                  earlier.bundle));
  const runner::RunOptions options = given.for_the_record();
  TerminalProgress progress;
  const runner::SwitchResult result = runner::switch_back(earlier, options, progress);
  progress.finish();
  return report_switch(result, true);
}

int go_forward(const SwitchOptions& given) {
  if (given.bundle.empty()) {
    throw InputError("name the approved run, or give --back; see `qualify help switch`");
  }
  const decide::StoredRun run = given.open();
  const auto [profile, decision] = given.judge(run);
  if (const std::string why = why_not_approved(given, decision); !why.empty()) {
    print_error("nothing was switched", why);
    return do_not_promote;
  }
  const campaign::LoadedCampaign servers = runner::servers_of(run, given.campaign_file);
  const runner::RunOptions options = given.for_the_record();
  TerminalProgress progress;
  const runner::SwitchResult result = runner::switch_to(run, profile, servers, options, progress);
  progress.finish();
  return report_switch(result, false);
}

}  // namespace

std::function<int()> switch_command(const Arguments& arguments) {
  const auto given = std::make_shared<SwitchOptions>();
  given->declare(arguments, false);
  arguments.flag("--back", given->back, "Undo the latest switch, or that of BUNDLE");
  given->record.declare_bundle(arguments);

  return [given] {
    given->store = runner::is_store(given->record.store) ? given->record.store : "";
    return given->back ? go_back(*given) : go_forward(*given);
  };
}

}  // namespace qualify::cli
