#include "qualify/import/kind.hpp"

#include <fmt/core.h>
#include <fmt/format.h>

#include <algorithm>

#include "qualify/base/digest.hpp"
#include "qualify/bundle/layout.hpp"
#include "qualify/import/table.hpp"
#include "qualify/stats/summary.hpp"
#include "qualify/steps/kind.hpp"
#include "qualify/steps/timings.hpp"

namespace qualify::steps::imported {
namespace {

using formats::Row;
using formats::Table;
namespace status = formats::status;

// As for a step of qualify's own, it is null if any request failed, and each request is charged a
// part of the time in proportion to its own duration.
Measure throughput_of(const Table& table) {
  Samples shares;
  double tokens = 0;
  double busy = 0;
  for (const Row& row : table.rows) {
    Figures figures = formats::figures_of(row);
    if (row.has_failed() || (!figures.empty() && !figures.contains("output_tokens"))) {
      return {};
    }
    if (!figures.empty()) {
      const double own_ms = std::max(figures["e2e_ms"], figures["last_token_ms"]);
      shares[row.number] = {figures["output_tokens"], own_ms};
      tokens += figures["output_tokens"];
      busy += own_ms;
    }
  }
  const double seconds = table.duration_ms.value_or(0) / 1e3;
  if (busy <= 0 || seconds <= 0) {
    return {};
  }
  for (auto& [number, share] : shares) {
    share.weight *= seconds / busy;
  }
  return {tokens / seconds, std::make_shared<const Samples>(std::move(shares))};
}

void measure_timings(const Table& table, Outcome& outcome) {
  Timings timings;
  for (const Row& row : table.rows) {
    timings.add(row.number, formats::figures_of(row));
  }
  timings.report("", figure_names(), outcome);
  // Most of these tools report p95.
  for (const std::string& name : figure_names()) {
    outcome.measures[fmt::format("{}.p95", name)] = {
        stats::percentile(timings.values(name), 95),
        outcome.measures[fmt::format("{}.p50", name)].samples, 95};
  }
  outcome.measures["throughput_tok_s"] = throughput_of(table);
  outcome.measures["unfinished"].value =
      std::ranges::count(table.rows, status::unfinished, &Row::status);
}

void measure_scores(const Table& table, Outcome& outcome) {
  std::map<std::string, Samples> scores;
  for (const Row& row : table.rows) {
    for (const auto& [name, score] : row.scores) {
      scores[name][row.number] = {score};
    }
  }
  for (const auto& [name, samples] : scores) {
    double total = 0;
    for (const auto& [number, share] : samples) {
      total += share.amount;
    }
    if (samples.size() == table.rows.size() && name != "pass_rate" && name != "regressions") {
      outcome.measures[name] = {total / static_cast<double>(samples.size()),
                                std::make_shared<const Samples>(samples)};
    }
  }
}

// The table's scores if it has any, else its timings.
void measure(const Table& table, Outcome& outcome) {
  measure_scores(table, outcome);
  if (outcome.measures.empty()) {
    measure_timings(table, outcome);
  }
}

Attempt attempt_of(const Table& table, const Row& row) {
  Attempt attempt{.id = row.id, .counted = row.status == status::passed || row.has_failed()};
  const std::string cause = row.cause.empty() ? "" : ": " + row.cause;
  if (row.status == status::failed) {
    attempt.fail("case_failed", fmt::format("{} reports a failure{}", table.format, cause));
  } else if (row.status == status::error) {
    attempt.fail("case_error", fmt::format("{} reports an error{}", table.format, cause),
                 Layer::transport);
  } else if (row.status == status::unfinished) {
    attempt.fail("unfinished", "the benchmark ended before this request did", Layer::transport);
  }
  const Figures figures = formats::figures_of(row);
  attempt.facts.insert(figures.begin(), figures.end());
  attempt.facts.insert(row.scores.begin(), row.scores.end());
  for (const auto& [name, value] : row.values) {
    if (!value) {
      attempt.facts[name] = JsonText{"null"};
    } else if (name == "length" || name == "position") {
      attempt.facts[name] = static_cast<std::int64_t>(std::clamp(*value, 0.0, 1e15));
    }
  }
  return attempt;
}

void cast_doubt(const std::string& doubt, Outcome& outcome) {
  outcome.measures.try_emplace("pass_rate");
  for (auto& [name, one] : outcome.measures) {
    one.doubt = doubt;
  }
}

void weigh_table(const Table& table, Outcome& outcome) {
  const std::vector<formats::Check> checks = formats::check_summary(table);
  outcome.notes = {fmt::format("the results are imported from {}; {}", table.format,
                               fmt::join(formats::describe_checks(checks), "\n"))};
  append(outcome.notes, table.remarks);
  outcome.unsupported = {table.not_run.begin(), table.not_run.end()};
  if (const auto count = std::ranges::count(table.rows, status::unfinished, &Row::status)) {
    outcome.notes.push_back(fmt::format(
        "{} requests were unfinished when the benchmark ended, and do not count", count));
  }
  outcome.no_samples = formats::shortfall(table, checks);
  if (!outcome.no_samples.empty()) {
    cast_doubt(outcome.no_samples, outcome);
  } else if (table.name == "capacity" && outcome.passes() == 0) {
    outcome.no_samples = fmt::format("0 of {} requests were eligible, so there is no speed figure",
                                     table.rows.size());
  }
}

Table table_of(const Session& session, const std::string& profile) {
  const std::string& digest = session.settings()["tables"][profile].text();
  return formats::parse_table(session.inputs().at(digest));
}

Task<> script(Session& session) {
  const Table table = table_of(session, session.profile().name);
  Outcome& outcome = session.outcome();
  for (const Row& row : table.rows) {
    session.record(attempt_of(table, row));
  }
  measure(table, outcome);
  weigh_table(table, outcome);
  if (session.profile().role != campaign::Role::candidate &&
      session.settings()["tables"][campaign::candidate_name].present()) {
    const std::string unlike =
        formats::mismatch(table_of(session, campaign::candidate_name), table);
    if (!unlike.empty()) {
      cast_doubt("it is not the same test: " + unlike, outcome);
      outcome.kept = unlike;
    }
  }
  co_return;
}

PairedGrades compare(const Value&, const Outcome&, const Outcome& incumbent) {
  const auto* unlike = std::any_cast<std::string>(&incumbent.kept);
  return {.impossible = unlike == nullptr ? "" : "the incumbent ran another test: " + *unlike};
}

std::vector<campaign::MetricKind> metrics(const Value& settings) {
  std::vector<campaign::MetricKind> all;
  for (const std::string& name : settings["metrics"].texts()) {
    all.push_back({.name = name, .range = campaign::Range::any});
  }
  return all;
}

void check(const Value& settings, const campaign::Inputs& inputs,
           const campaign::Complain& complain) {
  const std::vector<std::string> profiles = settings["profiles"].texts();
  for (const std::string& profile : profiles) {
    if (!inputs.contains(settings["tables"][profile].text_or_empty())) {
      complain("tables", "a profile has no table", "");
    }
  }
  if (profiles.empty() || profiles.size() != settings["tables"].members().size()) {
    complain("profiles", "these are not the profiles that have tables", "");
  }
}

using Originals = std::vector<formats::Original>;

// The digests of the tables that they give. Nothing if any is left out of this copy.
std::optional<std::set<std::string>> read_again(const bundle::Bundle& bundle,
                                                const Originals& originals) {
  std::vector<formats::ResultFile> files;
  for (const formats::Original& original : originals) {
    const std::string name = bundle::layout::original(original.sha256);
    if (bundle.withheld(name)) {
      return std::nullopt;
    }
    files.push_back({name, original.label, bundle.read({name, original.sha256})});
  }
  std::set<std::string> digests;
  for (const Table& table : formats::read_sources(files).tables) {
    digests.insert(sha256(formats::table_text(table)));
  }
  return digests;
}

std::map<std::string, std::string> audit_tables(const campaign::Plan& plan,
                                                const bundle::Bundle& bundle) {
  std::map<std::string, std::string> problems;
  std::map<Originals, std::optional<std::set<std::string>>> readings;
  for (const campaign::Step& step : plan.campaign.steps) {
    for (const auto& [profile, digest] : step.settings["tables"].text_members()) {
      const std::string name = bundle::layout::input(digest) + ": ";
      try {
        const Table table = formats::parse_table(plan.inputs.at(digest));
        if (!readings.contains(table.originals)) {
          readings[table.originals] = read_again(bundle, table.originals);
        }
        if (const auto& again = readings[table.originals];
            again && !again->contains(sha256(formats::table_text(table)))) {
          problems[step.id] = name + "does not hold the rows of the file that it was imported from";
        }
      } catch (const std::runtime_error& error) {
        problems[step.id] = name + error.what();
      }
    }
  }
  return problems;
}

}  // namespace

// It is not among kinds/, since the build offers all of those to campaigns.
const Kind& kind() {
  static const Kind imported{
      {.name = "imported",
       .summary = "Another tool's results.",
       .keys = {campaign::required_key("tables", shape::map(shape::input()), "By profile."),
                campaign::required_key("metrics", shape::list(shape::label(), 0),
                                       "Those that any of the tables gives.")},
       .holds_text = false,
       .is_capability = false,
       .is_users_test = true,
       .metrics = metrics,
       .check = check},
      [](const Value&, const campaign::Inputs&) { return Workload{}; },
      script,
      compare,
      audit_tables};
  return imported;
}

}  // namespace qualify::steps::imported

namespace qualify::steps {

const campaign::StepKind& imported_kind() {
  return imported::kind();
}

const campaign::StepKinds& bundle_kinds() {
  static const campaign::StepKinds kinds = [] {
    campaign::StepKinds all = step_kinds();
    all.push_back(&imported_kind());
    return all;
  }();
  return kinds;
}

std::vector<std::string> imported_metrics(const formats::Table& table) {
  Outcome outcome;
  imported::measure(table, outcome);
  return keys_in(outcome.measures);
}

}  // namespace qualify::steps
