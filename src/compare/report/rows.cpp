#include <span>

#include "qualify/base/basics.hpp"
#include "qualify/base/text.hpp"
#include "summary.hpp"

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

}  // namespace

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

}  // namespace qualify::report
