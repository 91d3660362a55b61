#include <fmt/core.h>
#include <re2/re2.h>

#include <nlohmann/json.hpp>
#include <pugixml.hpp>

#include "graders.hpp"
#include "json_pointer.hpp"
#include "qualify/base/text.hpp"
#include "qualify/steps/action.hpp"

namespace qualify::steps {
namespace {

class UnreadableResults : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

// Test names often hold paths and URLs, the profile's own among them. Each is cut to its last part,
// and a URL to nothing, so that a case also has one name on every profile.
std::string public_case_name(std::string name) {
  static const RE2 url(R"(\w+://[^\s\]),'"]*)");
  static const RE2 folders(R"([^\s\[(=,'"]*[/\\])");
  RE2::GlobalReplace(&name, url, "URL");
  RE2::GlobalReplace(&name, folders, "");
  std::ranges::replace(name, '#', '_');
  return visible(name);
}

// CTest and some others say how a test ended in `status` alone, with no element inside it.
const char* junit_status(const pugi::xml_node& test) {
  static const RE2 broke("(?i)error(?:ed)?");
  static const RE2 failed("(?i)fail(?:ed|ure)?");
  static const RE2 not_run("(?i)notrun|disabled|skip(?:ped)?|ignored");
  const auto shows = [&](const char* element, const RE2& status) {
    return !test.child(element).empty() || RE2::FullMatch(test.attribute("status").value(), status);
  };
  if (shows("error", broke)) {
    return "error";
  }
  if (shows("failure", failed)) {
    return "failed";
  }
  return shows("skipped", not_run) ? "skipped" : "passed";
}

void add_junit(std::string_view text, HarnessRun& run) {
  pugi::xml_document document;
  if (const auto parsed = document.load_buffer(text.data(), text.size()); !parsed) {
    throw UnreadableResults(fmt::format("bad XML at byte {}", parsed.offset));
  }
  const std::size_t before = run.cases.size();
  for (const pugi::xpath_node& found : document.select_nodes("//testcase")) {
    const pugi::xml_node test = found.node();
    const std::string group = public_case_name(test.attribute("classname").value());
    run.cases.push_back(
        {(group.empty() ? "" : group + ".") + public_case_name(test.attribute("name").value()),
         junit_status(test)});
  }
  // A suite that broke before its tests began shows only in its own counts or elements.
  constexpr const char* broken_suites =
      "(//testsuite | //testsuites)[@errors > 0 or @failures > 0 or error or failure]";
  const bool all_well = std::all_of(
      run.cases.begin() + static_cast<std::ptrdiff_t>(before), run.cases.end(),
      [](const HarnessCase& one) { return one.status == "passed" || one.status == "skipped"; });
  if (all_well && !document.select_nodes(broken_suites).empty()) {
    run.cases.push_back({"testsuite", "error"});
  }
}

// As Python writes them, which lm-eval does for a figure that it could not work out.
Json parse_allowing_nan(std::string text) {
  static const RE2 not_finite(R"(([:,\[]\s*)(?:NaN|-?Infinity)\b)");
  RE2::GlobalReplace(&text, not_finite, R"(\1null)");
  return parse_json(text);
}

// A list of ids, or a table whose keys are the ids.
void add_listed_cases(const Json& list, const char* status, HarnessRun& run) {
  if (!list.is_structured()) {
    throw UnreadableResults("a pointer of `cases` leads to something other than a list");
  }
  for (const auto& [key, item] : list.items()) {
    const std::string id = list.is_object()   ? key
                           : item.is_number() ? item.dump()
                                              : item.get<std::string>();
    run.cases.push_back({public_case_name(id), status});
  }
}

void add_json(const Json& document, const campaign::Value& settings, HarnessRun& run) {
  for (const auto& [name, pointer] : settings["scores"].text_members()) {
    const Json* score = value_at(document, pointer);
    if (score != nullptr && score->is_number() && !run.scores.emplace(name, *score).second) {
      throw UnreadableResults(fmt::format("two files give the score {}", name));
    }
  }
  for (const char* status : {"passed", "failed"}) {
    for (const std::string& pointer : settings["cases"][status].texts()) {
      const Json* list = value_at(document, pointer);
      if (list == nullptr) {
        throw UnreadableResults(fmt::format("nothing is at {}", visible(pointer)));
      }
      add_listed_cases(*list, status, run);
    }
  }
}

void add_result_file(const std::string& text, const campaign::Value& settings, HarnessRun& run) {
  const std::size_t opening = text.find_first_of("<{[");
  if (opening == std::string::npos) {
    throw UnreadableResults(trimmed(text).empty() ? "a file is empty" : "not JUnit XML or JSON");
  }
  if (text[opening] == '<') {
    add_junit(text, run);
    return;
  }
  try {
    add_json(parse_allowing_nan(text), settings, run);
  } catch (const JsonError&) {
    throw UnreadableResults("not one valid JSON document");
  } catch (const Json::exception&) {
    throw UnreadableResults("the JSON is not of the form that the step's pointers need");
  }
}

}  // namespace

void add_harness_results(const std::vector<std::string>& files, const campaign::Value& settings,
                         HarnessRun& run) {
  try {
    for (const std::string& text : files) {
      add_result_file(text, settings, run);
    }
  } catch (const UnreadableResults& error) {
    run.cause = "results_unreadable";
    run.message = fmt::format("the results cannot be read: {}", error.what());
    run.cases.clear();
    run.scores.clear();
  }
}

}  // namespace qualify::steps
