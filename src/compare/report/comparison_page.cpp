#include "qualify/compare/report.hpp"
#include "qualify/report/page.hpp"
#include "summary.hpp"

namespace qualify::report {
namespace {

constexpr std::size_t most_rows_on_a_page = 1000;

html::Html bulleted(const std::vector<std::string>& lines) {
  html::Html items;
  for (const std::string& line : lines) {
    items += html::compose("<li>{}</li>", line);
  }
  return items.empty() ? items : html::compose("<ul>{}</ul>\n", items);
}

Table seals_table(const compare::Comparison& comparison) {
  Table table{{{"Run", "Seal", "Signer"}}, 3};
  for (const compare::ComparedRun& run : comparison.runs) {
    for (const compare::Binding& binding : run.bindings) {
      table.rows.push_back({run.source.name,
                            binding.seal_sha256.empty() ? "none" : binding.seal_sha256,
                            binding.signer});
    }
  }
  return table;
}

}  // namespace

std::string comparison_page(const compare::Comparison& comparison) {
  std::vector<html::Section> sections;
  for (const ComparisonSection& section : comparison_sections(comparison, most_rows_on_a_page)) {
    html::Html body;
    for (const Table& table : section.tables) {
      body += html::table(table);
    }
    sections.push_back({section.title, body + bulleted(section.lines)});
  }
  sections.push_back({"Evidence", html::table(seals_table(comparison))});
  return html::page(comparison_title(comparison),
                    html::banner(comparison.passed() ? html::Tone::good : html::Tone::bad,
                                 comparison_verdict(comparison),
                                 comparison_verdict_line(comparison), bulleted(comparison.reasons)),
                    sections);
}

}  // namespace qualify::report
