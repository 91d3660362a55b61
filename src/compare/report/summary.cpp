#include "summary.hpp"

#include <span>

#include "qualify/base/basics.hpp"
#include "qualify/base/text.hpp"

namespace qualify::report {
namespace {

using compare::Class;
using compare::RowPair;

std::string row_id(const RowPair& row) {
  const steps::RowKey& key = row.key();
  return key.repeat == 1 ? key.packet : fmt::format("{}#{}", key.packet, key.repeat);
}

std::string shown_token(const std::optional<std::string>& token) {
  return token ? fmt::format("\"{}\"", visible(*token, 40)) : "the end";
}

std::string first_token_text(const RowPair& row) {
  const auto difference = compare::first_difference(row);
  if (!difference) {
    return "";
  }
  const std::string after =
      difference->before.empty() ? "" : ", after " + visible(difference->before, 80);
  return fmt::format("{} became {} at token {}{}", shown_token(difference->left),
                     shown_token(difference->right), difference->index + 1, after);
}

std::string problems_text(const compare::Pair& pair, const RowPair& row) {
  std::vector<std::string> problems;
  for (const auto& [run, side] : {std::pair(pair.left, row.left), {pair.right, row.right}}) {
    const bool lacking = side == nullptr || !side->answered();
    const std::string problem = compare::problem_of(side);
    if (!problem.empty() && (lacking || row.drift != Class::missing_run)) {
      problems.push_back(fmt::format("{}: {}", run->source.name, problem));
    }
  }
  return joined(problems, "; ");
}

std::string change_text(const compare::Pair& pair, const RowPair& row) {
  const auto change = [](const std::string& from, const std::string& to) {
    return visible(from, 80) + " became " + visible(to, 80);
  };
  const std::string unsafe = row.unsafe_proceed_delta() ? " (unsafe-proceed delta)" : "";
  switch (row.drift) {
    case Class::missing_run:
    case Class::schema_invalid:
      return problems_text(pair, row) + unsafe;
    case Class::invalid_input_mismatch:
      return row.left->prompt_sha256 == row.right->prompt_sha256
                 ? "the expected route, the schema, a pointer or a proceed label differs"
                 : "the prompt differs";
    case Class::route_drift:
      return change(*row.left->route, *row.right->route) + unsafe;
    case Class::fact_drift:
      return change(row.left->facts, row.right->facts);
    default:
      return "";
  }
}

// Rows that cannot be compared for one cause share a line.
std::size_t rows_alike(const compare::Pair& pair, std::span<const RowPair> rows) {
  const std::string change = change_text(pair, rows.front());
  std::size_t count = 1;
  while (count < rows.size() && rows.front().drift > Class::schema_invalid &&
         rows[count].drift == rows.front().drift && change_text(pair, rows[count]) == change) {
    ++count;
  }
  return count;
}

Table drifted_rows_table(const compare::Pair& pair, std::size_t most_rows) {
  constexpr std::size_t most_ids = 4;
  std::vector<RowPair> rows = pair.drifted;
  std::ranges::stable_sort(rows, std::greater(), [](const RowPair& row) {
    return std::pair(row.unsafe_proceed_delta(), row.drift);
  });
  Table table{{{"Row", "Class", "Change", "First difference"}}, 4};
  std::span<const RowPair> rest = rows;
  while (!rest.empty() && table.rows.size() <= most_rows) {
    const std::size_t count = rows_alike(pair, rest);
    std::vector<std::string> ids(std::min(count, most_ids));
    std::transform(rest.begin(), rest.begin() + std::ssize(ids), ids.begin(), row_id);
    const std::string more = count > most_ids ? fmt::format(" and {} more", count - most_ids) : "";
    table.rows.push_back({fmt::format("{}{}", fmt::join(ids, ", "), more),
                          std::string(name_of(rest.front().drift)), change_text(pair, rest.front()),
                          first_token_text(rest.front())});
    rest = rest.subspan(count);
  }
  if (!rest.empty()) {
    table.rows.push_back(
        {fmt::format("and {} more", rest.size()), "", "the JSON has them all", ""});
  }
  return table;
}

constexpr std::size_t shown_digits = 12;

std::string shortened_field(const std::optional<std::string>& value) {
  if (!value || value->empty()) {
    return value ? "set" : "unset";
  }
  constexpr std::string_view mark = "sha256:";
  const std::size_t digest = value->find(mark);
  return digest == std::string::npos ? *value
                                     : value->substr(0, digest + mark.size() + shown_digits);
}

Table counts_table(const compare::Counts& counts, bool with_zeros) {
  Table table{{{"Class", "Rows"}}};
  const auto add = [&](const char* name, std::uint64_t count) {
    if (count > 0 || with_zeros) {
      table.rows.push_back({name, std::to_string(count)});
    }
  };
  for (std::size_t index = 0; index < compare::class_names.size(); ++index) {
    add(compare::class_names.at(index), counts.by_class.at(index));
  }
  add("all rows", counts.rows());
  add("route mismatches", counts.route_mismatches);
  add("fact mismatches", counts.fact_mismatches);
  add("unsafe-proceed deltas", counts.unsafe_proceed_deltas);
  return table;
}

std::string acceptance_hash_of(const compare::ComparedRun& run, const std::string& step) {
  const auto set = run.sets.find(step);
  return set == run.sets.end() || !set->second.acceptance
             ? "none"
             : set->second.acceptance->hash().substr(0, shown_digits);
}

Table pairs_table(const compare::Comparison& comparison) {
  Table table{{{"Run", "Beside", "Step", "Acceptance hashes", "Rows", "Exact"}}, 4};
  for (const compare::Pair& pair : comparison.pairs) {
    table.rows.push_back(
        {pair.left->source.name,
         pair.right->source.name + (pair.counted() ? "" : " (subset control)"), pair.step,
         fmt::format("{} ({}, {})", name_of(pair.acceptance),
                     acceptance_hash_of(*pair.left, pair.step),
                     acceptance_hash_of(*pair.right, pair.step)),
         std::to_string(pair.counts.rows()),
         std::to_string(pair.counts.of(compare::Class::exact_raw_and_parsed_match))});
  }
  return table;
}

ComparisonSection pair_section(const compare::Pair& pair, std::size_t most_rows) {
  ComparisonSection section{fmt::format("{} beside {}, step {}{}", pair.left->source.name,
                                        pair.right->source.name, pair.step,
                                        pair.counted() ? "" : " (subset control)")};
  if (!pair.differences.empty()) {
    Table table{{{"Acceptance field", pair.left->source.name, pair.right->source.name}}, 3};
    for (const compare::FieldDifference& one : pair.differences) {
      table.rows.push_back({one.field, shortened_field(one.left), shortened_field(one.right)});
    }
    section.tables.push_back(std::move(table));
  }
  if (!pair.drifted.empty()) {
    section.tables.push_back(counts_table(pair.counts, false));
    section.tables.push_back(drifted_rows_table(pair, most_rows));
  }
  return section;
}

std::string jobs_text(const compare::NamedRun& source) {
  std::map<std::string, std::size_t> counts;
  for (const compare::Part& part : source.parts) {
    ++counts[part.state];
  }
  std::vector<std::string> parts;
  parts.reserve(counts.size());
  for (const auto& [state, count] : counts) {
    parts.push_back(source.parts.size() == 1 ? state : fmt::format("{} {}", count, state));
  }
  return joined(parts, ", ");
}

ComparisonSection runs_section(const compare::Comparison& comparison) {
  ComparisonSection section{"Runs of " + comparison.request.fan_out->campaign,
                            {Table{{{"Run", "Job", "State", "Decision"}}, 4}}};
  for (const compare::ComparedRun& run : comparison.runs) {
    const std::string& job = run.source.parts.front().job;
    section.tables.front().rows.push_back(
        {run.source.name, job.empty() ? "-" : job.substr(0, job.find('_')), jobs_text(run.source),
         std::string(run.decision ? run.decision->verdict() : "none")});
    if (run.decision) {
      for (const decide::Finding& reason : run.decision->reasons) {
        section.lines.push_back(
            fmt::format("{}: [{}] {}", run.source.name, finding_tag(reason), finding_text(reason)));
      }
    }
  }
  return section;
}

ComparisonSection teardown_section(const compare::Teardown& teardown) {
  const auto count = [](const std::optional<std::uint64_t>& known) {
    return known ? std::to_string(*known) : "unknown";
  };
  ComparisonSection section{.title = "Teardown",
                            .lines = {"jobs left: " + count(teardown.jobs_left)}};
  for (const compare::Rental& rental : teardown.rentals) {
    section.lines.push_back(fmt::format("{}: {}, {} active", rental.target,
                                        rental.released ? "released" : "the release failed",
                                        count(rental.active)));
  }
  return section;
}

}  // namespace

std::vector<ComparisonSection> comparison_sections(const compare::Comparison& comparison,
                                                   std::size_t most_rows) {
  const std::optional<compare::FanOut>& fan_out = comparison.request.fan_out;
  std::vector<ComparisonSection> sections;
  if (fan_out) {
    sections.push_back(runs_section(comparison));
  }
  if (!comparison.pairs.empty()) {
    sections.push_back({"Pairs", {pairs_table(comparison)}});
    for (const compare::Pair& pair : comparison.pairs) {
      if (!pair.differences.empty() || !pair.drifted.empty()) {
        sections.push_back(pair_section(pair, most_rows));
      }
    }
    sections.push_back({"Totals", {counts_table(comparison.totals, true)}});
  }
  if (fan_out) {
    sections.push_back(teardown_section(fan_out->teardown));
  }
  if (!comparison.notes.empty()) {
    sections.push_back({.title = "Notes", .lines = comparison.notes});
  }
  return sections;
}

std::string comparison_title(const compare::Comparison& comparison) {
  return comparison.request.fan_out ? "Fan-out" : "Replay drift";
}

std::string comparison_verdict(const compare::Comparison& comparison) {
  return comparison.passed() ? "passed" : "failed";
}

std::string comparison_verdict_line(const compare::Comparison& comparison) {
  std::string allowed =
      fmt::format("the worst class allowed is {}", name_of(comparison.request.allowed));
  if (!comparison.request.fan_out) {
    return allowed;
  }
  return "every run must promote and nothing be left running" +
         (comparison.pairs.empty() ? "" : ", and " + allowed);
}

}  // namespace qualify::report
