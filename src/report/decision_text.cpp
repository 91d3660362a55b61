#include <fmt/core.h>

#include "qualify/base/text.hpp"
#include "qualify/report/decision.hpp"
#include "qualify/report/summary.hpp"

namespace qualify::report {
namespace {

constexpr std::size_t text_width = 100;

// Breaks lines at spaces. The first begins with `lead`, and the rest line up under its end.
// A command stays on one line, so that it can be copied.
std::string hanging(const std::string& lead, std::string_view message,
                    std::size_t most_lines = SIZE_MAX) {
  const std::size_t room = text_width - lead.size();
  const std::string whole = printable(message);
  std::string text;
  for (std::string_view rest = whole; !rest.empty();) {
    std::size_t end = std::min(rest.find('\n'), rest.size());
    if (most_lines-- == 0) {
      text.insert(text.size() - 1, " ...");
      break;
    }
    if (end > room && !contains(rest.substr(0, end), ": qualify ")) {
      const std::size_t space = rest.rfind(' ', room);
      end = std::min(end, space == std::string_view::npos ? rest.find(' ') : space);
    }
    text += fmt::format("{:<{}}{}\n", text.empty() ? lead : "", lead.size(), rest.substr(0, end));
    rest.remove_prefix(std::min(end + 1, rest.size()));
  }
  return text;
}

std::string lead_of(const std::string& label) {
  return fmt::format("  {:<13}", label);
}

std::string labelled_bullets(const Lines& lines) {
  std::string text;
  for (const auto& [label, line] : lines) {
    text += fmt::format("- **{}:** {}\n", label, markdown_escaped(line));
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

std::string decision_text(const decide::Decision& decision, const Whereabouts& where, bool colour) {
  const char* hue = decision.promote() ? "\x1b[1;32m" : "\x1b[1;31m";
  std::string text = fmt::format("Decision: {}{}{}, {}\n", colour ? hue : "", decision.verdict(),
                                 colour ? "\x1b[0m" : "", verdict_line(decision));
  // So that what to do next ends within ten lines.
  static const std::map<std::string, std::size_t> most_lines = {
      {"Cause", 4}, {"Changed", 2}, {"Passed", 2}, {"Refused", 6}};
  for (const auto& [label, line] : brief(decision, where)) {
    text +=
        hanging(lead_of(label), line, most_lines.contains(label) ? most_lines.at(label) : SIZE_MAX);
  }
  return text;
}

std::string details_text(const decide::Decision& decision) {
  std::string text = fmt::format("Campaign {}\n\n{}\n", printable(decision.campaign),
                                 table_text(results_table(decision)));
  if (!decision.gates.empty()) {
    text += table_text(gates_table(decision)) + '\n';
  }
  for (const auto& [label, line] : circumstances(decision)) {
    text += hanging(lead_of(label), line);
  }
  for (const decide::Finding& note : decision.notes) {
    const bool blames = note.attribution != decide::Attribution::unattributed;
    text +=
        hanging(lead_of("Note"), (blames ? fmt::format("[{}] ", name_of(note.attribution)) : "") +
                                     finding_text(note));
  }
  text += decision.promote() ? "" : "\nReasons\n";
  for (const decide::Finding& reason : decision.reasons) {
    text += hanging("  - ", fmt::format("[{}] {}", finding_tag(reason), finding_text(reason)));
  }
  return text;
}

std::string decision_markdown(const decide::Decision& decision) {
  std::string text =
      fmt::format("## {}\n\n**`{}`**, {}.\n\n{}\n<details><summary>Details</summary>\n\n",
                  markdown_escaped(decision.campaign), decision.verdict(), verdict_line(decision),
                  labelled_bullets(brief(decision, {})));
  if (!decision.reasons.empty()) {
    text += bullets(decision.reasons) + '\n';
  }
  text += table_markdown(results_table(decision)) + '\n';
  if (!decision.gates.empty()) {
    text += table_markdown(gates_table(decision)) + '\n';
  }
  return text + labelled_bullets(circumstances(decision)) + bullets(decision.notes) +
         "\n</details>\n\n";
}

}  // namespace qualify::report
