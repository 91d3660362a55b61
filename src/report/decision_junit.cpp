// One test case for each step, and one for the rest of the run. A reason fails the case of its
// step, so the file has a failure exactly when the decision is do_not_promote.
#include <fmt/core.h>

#include <algorithm>
#include <pugixml.hpp>
#include <sstream>

#include "qualify/report/decision.hpp"
#include "qualify/report/wording.hpp"
#include "summary.hpp"

namespace qualify::report {
namespace {

std::vector<std::string> case_names(const gate::Decision& decision) {
  std::vector<std::string> names;
  const auto add = [&](const std::string& name) {
    if (std::ranges::count(names, name) == 0) {
      names.push_back(name);
    }
  };
  for (const gate::StepResult& result : decision.steps) {
    add(result.step);
  }
  for (const gate::GateResult& result : decision.gates) {
    add(result.gate.step());
  }
  add("");
  return names;
}

std::string findings_of(const std::vector<gate::Finding>& findings, const std::string& step) {
  std::string text;
  for (const gate::Finding& finding : findings) {
    if (finding.step == step) {
      text += fmt::format("[{}] {}\n", finding_tag(finding), printable(finding.message));
    }
  }
  return text;
}

}  // namespace

std::string decision_junit(const gate::Decision& decision) {
  const std::string campaign = printable(decision.campaign);
  const std::vector<std::string> names = case_names(decision);
  pugi::xml_document document;
  pugi::xml_node suite = document.append_child("testsuites").append_child("testsuite");
  int failures = 0;
  for (const std::string& name : names) {
    pugi::xml_node test = suite.append_child("testcase");
    test.append_attribute("classname") = campaign.c_str();
    test.append_attribute("name") =
        name.empty() ? "identity, restoration and completeness" : name.c_str();
    if (const std::string reasons = findings_of(decision.reasons, name); !reasons.empty()) {
      pugi::xml_node failure = test.append_child("failure");
      failure.append_attribute("message") = reasons.substr(0, reasons.find('\n')).c_str();
      failure.text() = reasons.c_str();
      ++failures;
    }
    if (const std::string notes = findings_of(decision.notes, name); !notes.empty()) {
      test.append_child("system-out").text() = notes.c_str();
    }
  }
  suite.append_attribute("name") = campaign.c_str();
  suite.append_attribute("tests") = names.size();
  suite.append_attribute("failures") = failures;
  suite.append_attribute("errors") = 0;

  std::ostringstream text;
  document.save(text, "  ");
  return text.str();
}

}  // namespace qualify::report
