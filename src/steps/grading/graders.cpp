#include "graders.hpp"

#include <boost/algorithm/string/predicate.hpp>
#include <nlohmann/json.hpp>

#include "qualify/base/basics.hpp"
#include "qualify/base/json.hpp"
#include "qualify/base/text.hpp"
#include "schema.hpp"

namespace qualify::steps {
namespace {

std::optional<Json> json_in(std::string_view text) {
  try {
    return std::optional<Json>(std::in_place, parse_json(text));
  } catch (const JsonError&) {
    return std::nullopt;
  }
}

std::optional<Json> whole_json(Attempt& attempt, std::string_view content) {
  std::optional<Json> value = json_in(content);
  if (!value) {
    attempt.fail("not_json",
                 fmt::format("expected JSON and nothing else, received \"{}\"", visible(content)));
  }
  return value;
}

template <typename Calls>
std::string calls_text(const Calls& calls) {
  const auto text_of = [](const auto& call) {
    return fmt::format("{}({})", call.name, call.arguments);
  };
  return joined(mapped(calls, text_of), ", ");
}

}  // namespace

void fail_with_difference(Attempt& attempt, std::string cause, std::string_view expected,
                          std::string_view received) {
  attempt.fail(std::move(cause), fmt::format(R"(expected "{}", received "{}")", visible(expected),
                                             visible(received)));
}

void expect_text(Attempt& attempt, std::string_view content, std::string_view expected) {
  if (trimmed(content) != trimmed(expected)) {
    fail_with_difference(attempt, "wrong_answer", expected, content);
  }
}

void expect_word(Attempt& attempt, std::string_view content, std::string_view expected) {
  std::string_view word = trimmed(content);
  word.remove_suffix(word.ends_with('.') ? 1 : 0);
  if (!boost::iequals(word, expected)) {
    fail_with_difference(attempt, "wrong_answer", expected, content);
  }
}

void expect_json(Attempt& attempt, std::string_view content, std::string_view expected) {
  const std::optional<Json> value = whole_json(attempt, content);
  if (value && *value != parse_json(expected)) {
    fail_with_difference(attempt, "wrong_answer", expected, content);
  }
}

void expect_schema(Attempt& attempt, std::string_view content, std::string_view schema) {
  const std::optional<Json> value = whole_json(attempt, content);
  if (const auto violation = value ? schema_violation(*value, schema) : std::nullopt) {
    attempt.fail("schema_violation",
                 fmt::format("{}; received \"{}\"", visible(*violation), visible(content)));
  }
}

void expect_calls(Attempt& attempt, const protocol::ChatReply& reply,
                  const std::vector<ExpectedCall>& expected) {
  const auto parsed = [](const auto& calls) {
    return mapped(calls,
                  [](const auto& call) { return std::pair(call.name, json_in(call.arguments)); });
  };
  if (reply.tool_calls.empty() && !expected.empty()) {
    fail_with_difference(attempt, "no_tool_call", calls_text(expected), reply.content);
  } else if (!std::ranges::is_permutation(parsed(reply.tool_calls), parsed(expected))) {
    fail_with_difference(attempt, "wrong_tool_call", calls_text(expected),
                         calls_text(reply.tool_calls));
  }
}

}  // namespace qualify::steps
