#include <fmt/core.h>

#include "qualify/base/text.hpp"
#include "qualify/compare/report.hpp"
#include "summary.hpp"

namespace qualify::report {
namespace {

constexpr std::size_t most_printed_rows = 200;

std::string plain_list(const std::vector<std::string>& lines) {
  std::string text;
  for (const std::string& line : lines) {
    text += "  - ";
    for (const char letter : printable(line)) {
      text += letter == '\n' ? std::string_view("\n    ") : std::string_view(&letter, 1);
    }
    text += '\n';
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
