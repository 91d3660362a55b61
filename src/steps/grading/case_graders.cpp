#include "case_graders.hpp"

#include <re2/re2.h>

#include <array>
#include <memory>

#include "compiled.hpp"
#include "datasets/row_json.hpp"
#include "final_answer.hpp"
#include "graders.hpp"
#include "qualify/base/basics.hpp"
#include "qualify/base/text.hpp"
#include "schema.hpp"

namespace qualify::steps {
namespace {

// The content, less any repeat of the question at its start: a question may well hold its answer.
std::string_view content_after_echo(const Grading& grading) {
  std::string question;
  for (const protocol::Part& part : grading.request.messages.back().parts) {
    question += part.kind == protocol::Part::Kind::text ? part.value : "";
  }
  const std::string_view content = trimmed(grading.reply.content);
  const std::string_view asked = trimmed(question);
  return content.starts_with(asked) ? trimmed(content.substr(asked.size())) : content;
}

// For graders that part of an answer could satisfy.
void require_finished_answer(Attempt& attempt, const Grading& grading) {
  if (grading.reply.finish_reason == "length") {
    attempt.fail(
        "answer_cut_short",
        "the reply ran into its token limit; raise max_tokens of the step, or token_budget");
  } else if (content_after_echo(grading).empty()) {
    attempt.fail("wrong_answer", "the reply is empty, or only repeats the question");
  }
}

std::string read_exact(const Cell& expect, const RowRequest&) {
  // Parsing has lost how a fraction or a table was spelt.
  if (expect.is_json && expect.text.find_first_of(".[{") != std::string::npos) {
    throw RowError("the exact grader needs a text to expect",
                   R"(put it in quotes, or choose grader = "number", "json" or "tool_call")");
  }
  return expect.text;
}

void grade_exact(Attempt& attempt, const Grading& grading) {
  expect_text(attempt, grading.reply.content, grading.expected);
}

std::string read_number(const Cell& expect, const RowRequest&) {
  constexpr std::string_view mark = "#### ";
  const std::size_t marked = expect.text.rfind(mark);
  std::string text(trimmed(std::string_view(expect.text)
                               .substr(marked == std::string::npos ? 0 : marked + mark.size())));
  static const RE2 either_way(R"(\D*[1-9]\d{0,2}[.,]\d{3}\D*)");
  if (expect.decimal_comma_likely && RE2::FullMatch(expect.text, either_way)) {
    throw RowError(in_quotes(text) + " may be a fraction or thousands",
                   "write thousands with no separator, and a fraction as in 1.2340");
  }
  if (!parse_number(text)) {
    throw RowError("expect is not a number: " + in_quotes(text),
                   "write it as in -1234.5, alone or after \"#### \"");
  }
  return text;
}

void grade_number(Attempt& attempt, const Grading& grading) {
  require_finished_answer(attempt, grading);
  const std::optional<std::string> found = final_number(content_after_echo(grading));
  const std::optional<Number> number = parse_number(found.value_or(""));
  if (!number || !number->within(grading.tolerance, *parse_number(grading.expected))) {
    fail_with_difference(attempt, found ? "wrong_answer" : "no_answer", grading.expected,
                         found.value_or(grading.reply.content));
  }
}

std::string read_choice(const Cell& expect, const RowRequest&) {
  const std::optional<std::string> label = final_choice(expect.text);
  if (!label) {
    throw RowError("expect is not a choice: " + in_quotes(expect.text),
                   "write its letter or number, as in B or FINAL=B");
  }
  return *label;
}

void grade_choice(Attempt& attempt, const Grading& grading) {
  const std::optional<std::string> label = final_choice(content_after_echo(grading));
  if (label != grading.expected) {
    fail_with_difference(attempt, label ? "wrong_answer" : "no_answer", grading.expected,
                         label.value_or(grading.reply.content));
  }
}

const RE2& answer_pattern(const std::string& source) {
  return *compiled_once(source, [&] {
    RE2::Options options(RE2::Quiet);
    options.set_dot_nl(true);
    return std::make_unique<const RE2>(source, options);
  });
}

std::string read_pattern(const Cell& expect, const RowRequest&) {
  if (const RE2& pattern = answer_pattern(expect.text); !pattern.ok()) {
    throw RowError("expect is not a pattern, at " + in_quotes(pattern.error_arg()),
                   "use RE2's syntax, which has no look-around and no back-references");
  }
  return expect.text;
}

void grade_pattern(Attempt& attempt, const Grading& grading) {
  require_finished_answer(attempt, grading);
  if (!RE2::FullMatch(std::string(trimmed(grading.reply.content)),
                      answer_pattern(grading.expected))) {
    attempt.fail("wrong_answer",
                 fmt::format(R"(expected all of the reply to match "{}", received "{}")",
                             visible(grading.expected), visible(grading.reply.content)));
  }
}

std::string read_json_value(const Cell& expect, const RowRequest&) {
  return parse_row_json(expect.text, "expect").dump();
}

void grade_json_value(Attempt& attempt, const Grading& grading) {
  expect_json(attempt, grading.reply.content, grading.expected);
}

std::string read_schema(const Cell& expect, const RowRequest& request) {
  std::string schema = compiled_once(expect.text, [&] { return read_json_value(expect, request); });
  if (const std::optional<std::string> flaw = schema_flaw(schema)) {
    throw RowError("expect is not a usable schema: " + visible(*flaw),
                   "write it as a JSON Schema, with all of its parts inside it");
  }
  return schema;
}

void grade_schema(Attempt& attempt, const Grading& grading) {
  expect_schema(attempt, grading.reply.content, grading.expected);
}

ExpectedCall expected_call_in(const RowJson& entry) {
  const RowJson& call = function_in(entry);
  RowJson arguments = call.contains("arguments") ? call.at("arguments") : RowJson::object();
  if (arguments.is_string()) {
    arguments = parse_row_json(arguments.get<std::string>(), "the text of the arguments");
  }
  if (!call.contains("name") || !call.at("name").is_string() || !arguments.is_object()) {
    throw RowError("expect is not a list of calls",
                   R"(write [{"name": "...", "arguments": {...}}], or [] for no call)");
  }
  return {call.at("name"), arguments.dump()};
}

std::vector<ExpectedCall> expected_calls_in(const std::string& text) {
  const RowJson given = parse_row_json(text, "expect");
  return mapped(given.is_array() ? given : RowJson::array({given}), expected_call_in);
}

std::string read_calls(const Cell& expect, const RowRequest& request) {
  if (request.tools.empty()) {
    throw RowError("this row offers no tools", R"(add "tools", as the chat API has them)");
  }
  for (const ExpectedCall& call : expected_calls_in(expect.text)) {
    if (!has(request.tools, call.name, &protocol::Tool::name)) {
      throw RowError("expect calls " + in_quotes(call.name) + ", which is not offered",
                     "add it to this row's tools, or correct the name");
    }
  }
  return expect.text;
}

void grade_calls(Attempt& attempt, const Grading& grading) {
  const std::vector<ExpectedCall> calls = expected_calls_in(grading.expected);
  expect_calls(attempt, grading.reply, calls);
  if (calls.empty()) {
    require_finished_answer(attempt, grading);
  }
}

constexpr std::array case_graders = {CaseGrader{"exact", read_exact, grade_exact},
                                     CaseGrader{"number", read_number, grade_number},
                                     CaseGrader{"choice", read_choice, grade_choice},
                                     CaseGrader{"pattern", read_pattern, grade_pattern},
                                     CaseGrader{"json", read_json_value, grade_json_value},
                                     CaseGrader{"json_schema", read_schema, grade_schema},
                                     CaseGrader{"tool_call", read_calls, grade_calls}};

}  // namespace

std::vector<std::string> case_grader_names() {
  return mapped(case_graders, [](const CaseGrader& one) { return std::string(one.name); });
}

const CaseGrader& case_grader(std::string_view name) {
  return *std::ranges::find(case_graders, name, &CaseGrader::name);
}

}  // namespace qualify::steps
