#include <array>
#include <cmath>

#include "qualify/base/basics.hpp"
#include "qualify/base/json_fields.hpp"
#include "qualify/base/text.hpp"
#include "qualify/report/history.hpp"
#include "qualify/report/summary.hpp"

namespace qualify::report {
namespace {

constexpr std::array drawn_by_default = {".ttft_ms.p50", ".decode_tok_s.p50", ".throughput_tok_s",
                                         ".peak_mib", ".patch_ms"};

std::string trend_name(const decide::Trend& trend) {
  const decide::CheckRecord& check = trend.check;
  std::string name = check.variant.empty() ? check.name : check.variant + ": " + check.name;
  if (check.at_least || check.at_most) {
    name += ", " + gate_limits({check.name, check.relative_to, check.at_least, check.at_most});
  }
  return name;
}

// One campaign's part of the output.
class HistorySection {
 public:
  HistorySection(const HistoryView& view, const decide::CampaignHistory& history)
      : view_(view),
        history_(history),
        first_(history.runs.size() - std::min(history.runs.size(), view.last)) {}

  std::string count() const {
    const std::size_t all = history_.runs.size();
    return fmt::format("{}{}", plural(all, "run"),
                       first_ == 0 ? "" : fmt::format(", of which the last {}", all - first_));
  }

  std::vector<Table> tables() const {
    std::vector<Table> all = {runs_table(), checks_table(), metrics_table()};
    std::erase_if(all, [](const Table& table) { return table.rows.size() == 1; });
    return all;
  }

  std::vector<std::string> spells() const {
    std::vector<std::string> lines;
    for (const decide::Trend& trend : history_.checks) {
      if (trend.failing_since && is_current(trend)) {
        lines.push_back(spell_text(trend));
      }
    }
    return lines;
  }

 private:
  bool is_current(const decide::Trend& trend) const { return trend.points.back().run >= first_; }

  std::string spell_text(const decide::Trend& trend) const {
    const decide::RunRecord& first = history_.runs[*trend.failing_since];
    const std::string since = fmt::format("{} has failed since run {} of {}", trend_name(trend),
                                          first.run.short_name(), first.run.created);
    if (!trend.last_passed) {
      return since + ", and has never passed.";
    }
    const decide::RunRecord& good = history_.runs[*trend.last_passed];
    const std::vector<std::string> changed = changed_between(good, first, trend.check.variant);
    return fmt::format("{}. It last passed in run {}; between the two, {}{} changed.", since,
                       good.run.short_name(), changed.empty() ? "no identity" : "",
                       fmt::join(changed, " and "));
  }

  Table runs_table() const {
    Table table{{{"Run", "began", "candidate", "result", "bundle"}}, 5};
    for (std::size_t index = first_; index < history_.runs.size(); ++index) {
      const decide::RunRecord& record = history_.runs[index];
      std::vector<std::string> digests;
      for (const campaign::CandidateResult& judged : record.run.judged) {
        if (!judged.server.empty() || !judged.kernels.empty()) {
          digests.push_back(
              (judged.server.empty() ? judged.kernels : judged.server).back().substr(0, 8));
        }
      }
      table.rows.push_back({record.run.short_name(), record.run.created,
                            digests.empty() ? "-" : joined(digests, " "), result_of_run(record.run),
                            (fs::path(view_.store) / record.folder).string()});
    }
    return table;
  }

  // One letter for each listed run.
  std::string strip(const decide::Trend& trend) const {
    std::string letters(history_.runs.size() - first_, '-');
    for (const decide::Point& point : trend.points) {
      if (point.run >= first_ && point.status != name_of(decide::Status::not_run)) {
        const bool failed = point.status == name_of(decide::Status::failed);
        letters[point.run - first_] = failed ? 'F' : '?';
        if (point.status == name_of(decide::Status::passed)) {
          letters[point.run - first_] = '.';
        }
      }
    }
    return letters;
  }

  std::vector<double> listed_values(const decide::Trend& trend) const {
    std::vector<double> values;
    for (const decide::Point& point : trend.points) {
      if (point.run >= first_ && point.value) {
        values.push_back(*point.value);
      }
    }
    return values;
  }

  // The range, the latest value, its change, and a sparkline. That goes last, as its width in bytes
  // is not its width on a screen.
  void add_figures(const decide::Trend& trend, std::vector<std::string>& row) const {
    constexpr std::array bars = {"▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"};
    const std::vector<double> values = listed_values(trend);
    if (values.empty()) {
      row.insert(row.end(), {"-", "-", "-", ""});
      return;
    }
    const auto [least, most] = std::ranges::minmax(values);
    std::string line;
    for (const double value : values) {
      const double height = most > least ? (value - least) / (most - least) : 0.5;
      line += bars.at(std::lround(height * static_cast<double>(bars.size() - 1)));
    }
    const std::optional<double> latest = trend.points.back().value;
    row.insert(row.end(),
               {fmt::format("{} to {}", decide::figure(least), decide::figure(most)),
                latest ? decide::figure(*latest) : "-",
                trend.change ? fmt::format("{:+.1f}%", 100 * *trend.change) : "-", line});
  }

  Table checks_table() const {
    Table table{{{"Step or gate", "results", "range", "latest", "vs median", "trend"}}, 6};
    for (const decide::Trend& trend : history_.checks) {
      if (is_current(trend)) {
        add_figures(trend, table.rows.emplace_back(std::vector{trend_name(trend), strip(trend)}));
      }
    }
    return table;
  }

  bool is_drawn(const std::string& metric) const {
    return view_.metrics.empty()
               ? std::ranges::any_of(drawn_by_default,
                                     [&](const char* end) { return metric.ends_with(end); })
               : has(view_.metrics, metric);
  }

  Table metrics_table() const {
    Table table{{{"Candidate's metric", "range", "latest", "vs median", "trend"}}, 5};
    for (const decide::Trend& trend : history_.metrics) {
      if (is_current(trend) && is_drawn(trend.check.name)) {
        add_figures(trend, table.rows.emplace_back(std::vector{trend_name(trend)}));
      }
    }
    return table;
  }

  const HistoryView& view_;
  const decide::CampaignHistory& history_;
  std::size_t first_;  // of the runs that are listed
};

constexpr const char* results_legend =
    "Results, oldest first: . passed, F failed, ? could not tell, - not run.\n";

Json nonce_at(const decide::CampaignHistory& history, std::optional<std::size_t> index) {
  return index ? Json(history.runs[*index].run.nonce) : Json();
}

// Both lists have an item for each of the campaign's runs.
Json trend_json(const decide::CampaignHistory& history, const decide::Trend& trend) {
  std::vector<Json> values(history.runs.size());
  std::vector<Json> statuses(history.runs.size());
  for (const decide::Point& point : trend.points) {
    values[point.run] = point.value;
    statuses[point.run] = point.status;
  }
  const decide::CheckRecord& check = trend.check;
  Json fields = {{"name", check.name},
                 {"variant", check.variant},
                 {"values", values},
                 {"change", trend.change}};
  if (!check.status.empty()) {
    fields.update({{"relative_to", text_or_null(check.relative_to)},
                   {"at_least", check.at_least},
                   {"at_most", check.at_most},
                   {"statuses", statuses},
                   {"failing_since", nonce_at(history, trend.failing_since)},
                   {"last_passed", nonce_at(history, trend.last_passed)}});
  }
  return fields;
}

Json campaign_json(const HistoryView& view, const decide::CampaignHistory& history) {
  const auto of_trend = [&](const decide::Trend& trend) { return trend_json(history, trend); };
  Json fields = {{"name", history.name},
                 {"runs", Json::array()},
                 {"checks", mapped(history.checks, of_trend)},
                 {"metrics", mapped(history.metrics, of_trend)}};
  for (const decide::RunRecord& record : history.runs) {
    fields["runs"].emplace_back(record.run)["folder"] =
        (fs::path(view.store) / record.folder).string();
  }
  return fields;
}

}  // namespace

std::string history_text(const HistoryView& view) {
  std::string text;
  for (const decide::CampaignHistory& history : view.campaigns) {
    const HistorySection section(view, history);
    text += fmt::format("Campaign {}: {}\n\n", printable(history.name), section.count());
    for (const Table& table : section.tables()) {
      text += fmt::format("{}\n", table_text(table));
    }
    for (const std::string& line : section.spells()) {
      text += fmt::format("  {}\n\n", printable(line));
    }
  }
  return text.empty() ? fmt::format("No history: {}.\n", printable(view.absence))
                      : text + results_legend;
}

std::string history_markdown(const HistoryView& view) {
  std::string text;
  for (const decide::CampaignHistory& history : view.campaigns) {
    const HistorySection section(view, history);
    text +=
        fmt::format("## History of {}\n\n{}.\n\n", markdown_escaped(history.name), section.count());
    for (const std::string& line : section.spells()) {
      text += fmt::format("**{}**\n\n", markdown_escaped(line));
    }
    for (const Table& table : section.tables()) {
      text += fmt::format("{}\n", table_markdown(table));
    }
  }
  return text.empty() ? fmt::format("No history: {}.\n", markdown_escaped(view.absence))
                      : text + results_legend;
}

std::string history_json(const HistoryView& view) {
  const auto campaigns =
      mapped(view.campaigns, [&](const auto& history) { return campaign_json(view, history); });
  return pretty_json({{"campaigns", campaigns}, {"absent", text_or_null(view.absence)}});
}

}  // namespace qualify::report
