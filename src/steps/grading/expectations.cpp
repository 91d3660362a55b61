#include "expectations.hpp"

#include <re2/re2.h>

#include <boost/algorithm/string/case_conv.hpp>
#include <set>

#include "datasets/row_json.hpp"
#include "graders.hpp"
#include "qualify/base/basics.hpp"
#include "qualify/base/json.hpp"
#include "qualify/base/text.hpp"

namespace qualify::steps {
namespace {

Expectation read_by(std::string_view grader, const Cell& cell, const RowRequest& request) {
  return {&case_grader(grader), case_grader(grader).read(cell, request)};
}

Expectation of_assertion(const std::string& assertion, const RowRequest& request) {
  static const RE2 prefixed(
      R"((?is)\s*(equals|i?contains|starts-with|regex)(?:\([\d.]+\))?:\s*(.*?)\s*)");
  static const RE2 other_kind(
      R"((?is)\s*(is-\w+|(?:i?contains|not|llm|model-graded|context|answer)-[\w-]+|)"
      R"((?:similar|levenshtein|javascript|python|fn|eval|grade|factuality|webhook|latency|cost|)"
      R"(perplexity|bleu|rouge-n|file)(?:\([\d.]+\))?:)(?:[:(/\s].*|\S*))");
  std::string kind;
  std::string text;
  if (RE2::FullMatch(assertion, prefixed, &kind, &text)) {
    boost::to_lower(kind);
  } else if (trimmed(assertion) == "is-json") {
    return read_by("json_schema", {"true"}, request);
  } else if (RE2::FullMatch(assertion, other_kind, &kind)) {
    throw RowError(fmt::format("qualify has no grader for {}", in_quotes(kind)),
                   "use equals:, contains:, icontains:, starts-with:, regex: or is-json");
  }
  if (kind.empty() || kind == "equals") {
    return read_by("exact", {kind.empty() ? assertion : text}, request);
  }
  const std::string pattern =
      fmt::format("{}{}(?:{}).*", kind == "icontains" ? "(?i)" : "",
                  kind == "starts-with" ? "" : ".*", kind == "regex" ? text : RE2::QuoteMeta(text));
  return read_by("pattern", {pattern}, request);
}

bool has_allowed_members(const Json& given, const Json& allowed);

// A table inside an argument lists the allowed values of its own members.
bool is_allowed_value(const Json& given, const Json& allowed) {
  if (given.is_array() && allowed.is_array()) {
    return std::ranges::equal(given, allowed, is_allowed_value);
  }
  return given == allowed || (given.is_object() && has_allowed_members(given, allowed));
}

bool has_allowed_members(const Json& given, const Json& allowed) {
  std::size_t known = 0;
  for (const auto& [name, values] : allowed.items()) {
    const auto found = given.find(name);
    known += found == given.end() ? 0 : 1;
    if (std::ranges::none_of(values, [&](const Json& one) {
          // An empty string among the values lets the argument be left out.
          return found == given.end() ? one.is_string() && one.get_ref<const std::string&>().empty()
                                      : is_allowed_value(*found, one);
        })) {
      return false;
    }
  }
  return allowed.is_object() && known == given.size();
}

// Each call gets one of the wanted ones to itself, which may mean moving an earlier call to
// another.
bool assign_call(std::size_t call, const std::vector<std::vector<bool>>& fits,
                 std::map<std::size_t, std::size_t>& holders, std::set<std::size_t>& tried) {
  for (std::size_t wanted = 0; wanted < fits.size(); ++wanted) {
    if (fits[call][wanted] && tried.insert(wanted).second &&
        (!holders.contains(wanted) || assign_call(holders[wanted], fits, holders, tried))) {
      holders[wanted] = call;
      return true;
    }
  }
  return false;
}

void grade_allowed_calls(Attempt& attempt, const Grading& grading) {
  const Json wanted = parse_json(grading.expected);
  const std::vector<protocol::ToolCall>& calls = grading.reply.tool_calls;
  const auto fits = mapped(calls, [&](const protocol::ToolCall& call) {
    const Json arguments = Json::parse(call.arguments, nullptr, false);
    return mapped(wanted, [&](const Json& one) {
      return one.contains(call.name) && arguments.is_object() &&
             has_allowed_members(arguments, one[call.name]);
    });
  });
  bool is_right = calls.size() == wanted.size();
  std::map<std::size_t, std::size_t> holders;
  for (std::size_t call = 0; call < calls.size() && is_right; ++call) {
    std::set<std::size_t> tried;
    is_right = assign_call(call, fits, holders, tried);
  }
  if (!is_right) {
    const auto text_of = [](const auto& call) {
      return fmt::format("{}({})", call.name, call.arguments);
    };
    fail_with_difference(
        attempt, calls.empty() ? "no_tool_call" : "wrong_tool_call", grading.expected,
        calls.empty() ? grading.reply.content : joined(mapped(calls, text_of), ", "));
  }
}

Expectation of_allowed_calls(const Cell& cell) {
  static constexpr CaseGrader grader{"allowed_calls", nullptr, grade_allowed_calls};
  const RowJson calls = parse_row_json(cell.text, berkeley_answer);
  if (!calls.is_array() || !std::ranges::all_of(calls, [](const RowJson& call) {
        return call.is_object() && call.size() == 1 && call.front().is_object();
      })) {
    throw RowError("ground_truth is not a list of calls",
                   R"(write [{"NAME": {"ARGUMENT": [VALUE, ...]}}])");
  }
  return {&grader, calls.dump()};
}

Cell cell_of_answer(const protocol::Message& answer) {
  if (answer.tool_calls.empty()) {
    return {joined(mapped(answer.parts, &protocol::Part::value), "")};
  }
  return {RowJson(mapped(answer.tool_calls,
                         [](const protocol::ToolCall& call) {
                           return RowJson{{"name", call.name}, {"arguments", call.arguments}};
                         }))
              .dump(),
          true};
}

}  // namespace

Expectation expectation_of(const campaign::Value& settings, const Row& row,
                           const RowRequest& request) {
  std::string grader = settings["grader"].text();
  const Cell* truth = row.find(berkeley_answer);
  Cell cell;
  if (const Cell* own = row.find("expect")) {
    cell = *own;
  } else if (const Cell* assertion = row.find(promptfoo_assertion)) {
    return of_assertion(assertion->text, request);
  } else if (settings["expect"].present()) {
    cell = {settings["expect"].text()};
  } else if (truth != nullptr && !request.tools.empty()) {
    return of_allowed_calls(*truth);
  } else if (request.answer) {
    cell = cell_of_answer(*request.answer);
    grader = request.answer->tool_calls.empty() ? grader : "tool_call";
  } else if (has(row.blank, promptfoo_assertion)) {
    return {};
  } else if (row.find(logged_settings) != nullptr && !has(row.blank, "expect")) {
    throw RowError(
        fmt::format("this row has no expect; its fields are {}", visible(joined(row.names, ", "))),
        R"(give the step fields = { expect = "NAME" }; or, with no answers, kind = "traffic")");
  } else {
    cell = row.at("expect");
  }
  if (trimmed(cell.text).empty()) {
    throw RowError("expect is empty", "give the answer, or remove the row");
  }
  return read_by(grader, cell, request);
}

}  // namespace qualify::steps
