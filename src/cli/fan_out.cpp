#include <csignal>
#include <memory>
#include <tuple>

#include "command.hpp"
#include "options.hpp"
#include "qualify/fan_out/fan_out.hpp"
#include "qualify/runner/check.hpp"
#include "qualify/steps/kinds.hpp"
#include "terminal_progress.hpp"

namespace qualify::cli {
namespace {

int report_fan_out(const fan_out::Result& result, const std::string& format) {
  const int code =
      result.comparison ? print_comparison(*result.comparison, format) : do_not_promote;
  finish_results_or_warn();
  print_message("Evidence: " + result.folder.string());
  if (!result.call_for_help.empty()) {
    print_message('\n' + result.call_for_help);
    return incumbent_not_back;
  }
  if (result.signal != 0) {
    return signal_base + result.signal;
  }
  return result.unverified ? unverified : code;
}

}  // namespace

std::function<int()> fan_out_command(const Arguments& arguments) {
  struct Given : ComparisonArguments {
    std::string campaign;
    std::string out;
    std::string store = "runs";
    bool smoke = false;
  };
  const auto given = std::make_shared<Given>();
  arguments.required("CAMPAIGN", given->campaign, "A TOML or JSON file with [[target]] tables");
  arguments.optional("--out", given->out, "A new folder that every node can write to");
  arguments.optional("--store", given->store, "The folder of runs");
  arguments.flag("--smoke", given->smoke, "Try a few cases of each step. That never passes");
  given->declare(arguments);

  return [given] {
    // The weights may be on the nodes alone.
    const auto loaded = campaign::load_campaign(given->campaign, steps::step_kinds(),
                                                campaign::Paths::may_be_absent);
    if (!given->smoke) {
      runner::check_strength(loaded);
    }
    const compare::Class allowed = compare::allowed_class(given->allowed);
    std::ignore = std::signal(SIGPIPE, SIG_IGN);
    const fan_out::Options options{given->out, given->store,     signing_key(given->key),
                                   allowed,    given->all_pairs, given->smoke};
    TerminalProgress progress;
    const auto result = fan_out::run(loaded, options, comparison_pages, progress);
    progress.finish();
    return report_fan_out(result, given->format);
  };
}

std::function<int()> teardown_command(const Arguments& arguments) {
  struct Given {
    std::string folder;
    bool guard = false;
  };
  const auto given = std::make_shared<Given>();
  arguments.required("FOLDER", given->folder, "That of a fan-out");
  arguments.flag("--guard", given->guard, "Wait for the fan-out to end, as its guardian does");

  return [given] {
    if (given->guard) {
      fan_out::outlive(given->folder);
    }
    TerminalProgress progress;
    const auto result = fan_out::tear_down(given->folder, comparison_pages, progress);
    progress.finish();
    print_message(result.call_for_help.empty() ? "No job or rented machine is left."
                                               : result.call_for_help);
    return result.call_for_help.empty() ? success : incumbent_not_back;
  };
}

}  // namespace qualify::cli
