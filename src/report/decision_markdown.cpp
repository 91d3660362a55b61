#include <fmt/core.h>

#include "qualify/report/decision.hpp"
#include "summary.hpp"

namespace qualify::report {
namespace {

std::string bullets(const std::vector<gate::Finding>& findings) {
  std::string text;
  for (const gate::Finding& finding : findings) {
    text +=
        fmt::format("- `{}` {}\n", finding_tag(finding), markdown_escaped(finding_text(finding)));
  }
  return text;
}

}  // namespace

std::string decision_markdown(const gate::Decision& decision) {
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
