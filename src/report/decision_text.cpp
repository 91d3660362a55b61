#include <fmt/core.h>

#include "qualify/base/text.hpp"
#include "qualify/report/decision.hpp"
#include "qualify/report/summary.hpp"

namespace qualify::report {
namespace {

constexpr std::size_t text_width = 100;

// Breaks lines at spaces. The first begins with `lead`, and the rest line up under its end.
std::string hanging(const std::string& lead, std::string_view message) {
  const std::size_t room = text_width - lead.size();
  const std::string whole = printable(message);
  std::string text;
  for (std::string_view rest = whole; !rest.empty();) {
    std::size_t end = std::min(rest.find('\n'), rest.size());
    if (end > room) {
      const std::size_t space = rest.rfind(' ', room);
      end = std::min(end, space == std::string_view::npos ? rest.find(' ') : space);
    }
    text += fmt::format("{:<{}}{}\n", text.empty() ? lead : "", lead.size(), rest.substr(0, end));
    rest.remove_prefix(std::min(end + 1, rest.size()));
  }
  return text;
}

std::string bullets(const std::vector<decide::Finding>& findings) {
  std::string text;
  for (const decide::Finding& finding : findings) {
    text +=
        fmt::format("- `{}` {}\n", finding_tag(finding), markdown_escaped(finding_text(finding)));
  }
  return text;
}

}  // namespace

std::string decision_text(const decide::Decision& decision, bool colour,
                          const std::vector<std::string>& private_changes) {
  std::string text = fmt::format("Campaign {}\n\n{}\n", printable(decision.campaign),
                                 table_text(results_table(decision)));
  if (!decision.gates.empty()) {
    text += table_text(gates_table(decision)) + '\n';
  }
  for (const auto& [label, line] : circumstances(decision)) {
    text += hanging(fmt::format("  {:<13}", label), line);
  }
  if (!private_changes.empty()) {
    text += hanging(fmt::format("  {:<13}", "Private"), joined(private_changes, "; "));
  }
  for (const decide::Finding& note : decision.notes) {
    const bool blames = note.attribution != decide::Attribution::unattributed;
    text += hanging(
        fmt::format("  {:<13}", "Note"),
        (blames ? fmt::format("[{}] ", name_of(note.attribution)) : "") + finding_text(note));
  }

  const char* hue = decision.promote() ? "\x1b[1;32m" : "\x1b[1;31m";
  text += fmt::format("\nDecision: {}{}{}, {}\n", colour ? hue : "", decision.verdict(),
                      colour ? "\x1b[0m" : "", verdict_line(decision));
  for (const decide::Finding& reason : decision.reasons) {
    text += hanging("  - ", fmt::format("[{}] {}", finding_tag(reason), finding_text(reason)));
  }
  return text;
}

std::string decision_markdown(const decide::Decision& decision) {
  std::string text = fmt::format("## {}\n\n**`{}`**, {}.\n\n", markdown_escaped(decision.campaign),
                                 decision.verdict(), verdict_line(decision));
  if (!decision.reasons.empty()) {
    text += bullets(decision.reasons) + '\n';
  }
  text += table_markdown(results_table(decision)) + '\n';
  if (!decision.gates.empty()) {
    text += table_markdown(gates_table(decision)) + '\n';
  }
  for (const auto& [label, line] : circumstances(decision)) {
    text += fmt::format("- **{}:** {}\n", label, markdown_escaped(line));
  }
  return text + bullets(decision.notes);
}

}  // namespace qualify::report
