// One test case for each step, and one for the rest of the run. What the candidate did wrong is a
// `failure`, and what the run could not tell is an `error`. So the file has one or the other
// exactly when the decision is do_not_promote.
#include <pugixml.hpp>
#include <sstream>

#include "qualify/base/basics.hpp"
#include "qualify/base/text.hpp"
#include "qualify/decide/decision.hpp"
#include "qualify/report/decision.hpp"
#include "qualify/report/summary.hpp"

namespace qualify::report {
namespace {

// The last, with no name, takes whatever concerns no step.
std::vector<std::string> case_names(const decide::Decision& decision) {
  std::vector<std::string> names;
  const auto add = [&](const std::string& name) {
    if (!name.empty() && !has(names, name)) {
      names.push_back(name);
    }
  };
  for (const decide::StepResult& result : decision.steps) {
    add(result.step);
  }
  for (const decide::GateResult& result : decision.gates) {
    add(result.gate.step());
  }
  for (const decide::Finding& finding : decision.reasons) {
    add(finding.step);
  }
  names.emplace_back();
  return names;
}

std::vector<decide::Finding> findings_of(std::vector<decide::Finding> findings,
                                         const std::string& step) {
  std::erase_if(findings, [&](const decide::Finding& finding) { return finding.step != step; });
  return findings;
}

std::string findings_text(const std::vector<decide::Finding>& findings) {
  std::string text;
  for (const decide::Finding& finding : findings) {
    text += fmt::format("[{}] {}\n", finding_tag(finding), printable(finding.message));
  }
  return text;
}

void add_result(const decide::Decision& decision, std::vector<decide::Finding> reasons,
                pugi::xml_node test) {
  const auto counts_against = [&](const decide::Finding& finding) {
    return decide::counts_against_candidate(finding, decision);
  };
  std::stable_partition(reasons.begin(), reasons.end(), counts_against);
  const char* element = counts_against(reasons.front()) ? "failure" : "error";
  // A step that the candidate's own failure kept from running is no fault of the run.
  if (std::ranges::count(reasons, decide::reason::not_run, &decide::Finding::code) ==
          std::ssize(reasons) &&
      std::ranges::any_of(decision.reasons, counts_against)) {
    element = "skipped";
  }
  const std::string text = findings_text(reasons);
  pugi::xml_node result = test.append_child(element);
  result.append_attribute("message") = text.substr(0, text.find('\n')).c_str();
  if (result.name() != std::string_view("skipped")) {
    result.append_attribute("type") = reasons.front().code.c_str();
    result.text() = text.c_str();
  }
}

void add_properties(const decide::Decision& decision, pugi::xml_node suite) {
  pugi::xml_node properties = suite.append_child("properties");
  Lines lines = circumstances(decision);
  lines.emplace(lines.begin(), "Decision",
                fmt::format("{}, {}", decision.verdict(), verdict_line(decision)));
  for (const auto& [label, line] : lines) {
    pugi::xml_node property = properties.append_child("property");
    property.append_attribute("name") = label.c_str();
    property.append_attribute("value") = printable(line).c_str();
  }
}

void add_suite(const decide::Decision& decision, const std::string& title, pugi::xml_node suites) {
  pugi::xml_node suite = suites.append_child("testsuite");
  add_properties(decision, suite);
  const std::vector<std::string> names = case_names(decision);
  for (const std::string& name : names) {
    pugi::xml_node test = suite.append_child("testcase");
    test.append_attribute("classname") = title.c_str();
    test.append_attribute("name") =
        name.empty() ? "identity, restoration and completeness" : printable(name).c_str();
    if (auto reasons = findings_of(decision.reasons, name); !reasons.empty()) {
      add_result(decision, std::move(reasons), test);
    }
    if (const std::string notes = findings_text(findings_of(decision.notes, name));
        !notes.empty()) {
      test.append_child("system-out").text() = notes.c_str();
    }
  }
  const auto count = [&](const char* element) {
    return std::count_if(suite.begin(), suite.end(),
                         [&](pugi::xml_node test) { return !test.child(element).empty(); });
  };
  suite.append_attribute("name") = title.c_str();
  suite.append_attribute("tests") = names.size();
  suite.append_attribute("failures") = count("failure");
  suite.append_attribute("errors") = count("error");
  suite.append_attribute("skipped") = count("skipped");
}

}  // namespace

std::string decision_junit(const decide::Decision& decision) {
  pugi::xml_document document;
  const pugi::xml_node suites = document.append_child("testsuites");
  if (decision.variants.empty()) {
    add_suite(decision, printable(decision.campaign), suites);
  }
  for (const decide::Decision& variant : decision.variants) {
    add_suite(variant, printable(fmt::format("{}.{}", decision.campaign, variant.variant)), suites);
  }
  std::ostringstream text;
  document.save(text, "  ");
  return text.str();
}

}  // namespace qualify::report
