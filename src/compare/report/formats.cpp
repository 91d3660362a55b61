#include <fmt/core.h>

#include <boost/algorithm/string/replace.hpp>

#include "qualify/base/text.hpp"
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
  return html::around("<ul>{}</ul>\n", items);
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

constexpr std::size_t most_printed_rows = 200;

std::string plain_list(const std::vector<std::string>& lines) {
  std::string text;
  for (const std::string& line : lines) {
    text += "  - " + boost::replace_all_copy(printable(line), "\n", "\n    ") + '\n';
  }
  return text;
}

std::string markdown_list(const std::vector<std::string>& lines) {
  std::string text;
  for (const std::string& line : lines) {
    text += fmt::format("- {}\n", markdown_escaped(line));
  }
  return lines.empty() ? "" : '\n' + text;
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

std::string comparison_text(const compare::Comparison& comparison) {
  std::string text;
  for (const ComparisonSection& section : comparison_sections(comparison, most_printed_rows)) {
    text += printable(section.title);
    text += '\n';
    for (const Table& table : section.tables) {
      text += table_text(table);
      text += '\n';
    }
    text += plain_list(section.lines);
    text += section.lines.empty() ? "" : "\n";
  }
  return fmt::format("{}Result: {}; {}\n{}", text, comparison_verdict(comparison),
                     comparison_verdict_line(comparison), plain_list(comparison.reasons));
}

std::string comparison_markdown(const compare::Comparison& comparison) {
  std::string text = fmt::format(
      "## {}\n\n**{}**; {}.\n{}", comparison_title(comparison), comparison_verdict(comparison),
      comparison_verdict_line(comparison), markdown_list(comparison.reasons));
  for (const ComparisonSection& section : comparison_sections(comparison, most_printed_rows)) {
    text += fmt::format("\n### {}\n", markdown_escaped(section.title));
    for (const Table& table : section.tables) {
      text += '\n';
      text += table_markdown(table);
    }
    text += markdown_list(section.lines);
  }
  return text;
}

}  // namespace qualify::report
