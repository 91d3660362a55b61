#include "qualify/report/history.hpp"

#include <memory>

#include "command.hpp"
#include "qualify/base/basics.hpp"
#include "qualify/base/errors.hpp"
#include "qualify/base/text.hpp"
#include "qualify/bundle/layout.hpp"
#include "qualify/runner/store.hpp"
#include "qualify/steps/kinds.hpp"
#include "terminal_progress.hpp"

namespace qualify::cli {
namespace {

std::optional<std::string> campaign_meant(const std::string& given) {
  if (given.empty()) {
    return std::nullopt;
  }
  if (!given.ends_with(".toml") && !given.ends_with(".json")) {
    return given;
  }
  return campaign::load_campaign(given, steps::step_kinds(), campaign::Paths::may_be_absent)
      .campaign.name;
}

std::size_t count_of_runs(const std::string& text) {
  const std::size_t count = parse_integer<std::size_t>(text).value_or(0);
  if (count == 0) {
    throw InputError("--last must be a whole number from 1, not " + in_quotes(text));
  }
  return count;
}

void require_known_metrics(const report::HistoryView& view) {
  std::vector<std::string> known;
  for (const decide::CampaignHistory& history : view.campaigns) {
    append(known, mapped(history.metrics, [](const auto& trend) { return trend.check.name; }));
  }
  for (const std::string& metric : view.metrics) {
    if (!known.empty() && !has(known, metric)) {
      throw InputError("no run has the metric {}; {}", in_quotes(metric), suggest(metric, known));
    }
  }
}

std::string why_absent(const std::string& store, const std::optional<std::string>& name) {
  if (!fs::exists(store)) {
    return "there is no run store at " + store;
  }
  return fmt::format("the store {} has no run{}", store,
                     name ? " of the campaign " + in_quotes(*name) : "");
}

}  // namespace

std::function<int()> history_command(const Arguments& arguments) {
  struct Given {
    report::HistoryView view{"runs"};
    std::string campaign;
    std::string last = "20";
    std::string format;
  };
  const auto given = std::make_shared<Given>();
  report::HistoryView& view = given->view;
  arguments.optional("STORE,--store", view.store, "The folder of runs");
  arguments.optional("--campaign", given->campaign, "A campaign's name or file. By default, all");
  arguments.optional("--last", given->last, "How many runs to list and draw");
  arguments.repeated("--metric", view.metrics, "A metric to draw, in place of the usual ones");
  arguments.format(given->format, {"text", "json", "markdown"});

  return [given, &view] {
    view.last = count_of_runs(given->last);
    if (fs::exists(fs::path(view.store) / bundle::layout::plan)) {
      throw InputError(view.store + " is one run; name the folder that holds the runs");
    }
    const std::optional<std::string> name = campaign_meant(given->campaign);
    TerminalProgress progress;
    view.campaigns = decide::histories_of(runner::stored_runs(view.store, name, progress));
    progress.finish();
    view.absence = view.campaigns.empty() ? why_absent(view.store, name) : "";
    require_known_metrics(view);
    if (given->format == "json") {
      print_result(report::history_json(view));
    } else {
      print_result(given->format == "markdown" ? report::history_markdown(view)
                                               : report::history_text(view));
    }
    return success;
  };
}

}  // namespace qualify::cli
