// The thinking switch is obeyed, alone and together with JSON and tools. Only `content` is graded,
// so an answer in the wrong field fails, and so does thinking in the answer.
#include <fmt/core.h>

#include "engine/checklist.hpp"
#include "prompts/questions.hpp"
#include "qualify/base/text.hpp"

namespace qualify::steps::reasoning {
namespace {

using protocol::Thinking;

// No worked example: an earlier turn without thinking teaches some models to skip it.
TextQuestion sum_question(Random& random, std::string_view form) {
  const std::int64_t left = random.between(11, 49);
  const std::int64_t right = random.between(11, 49);
  return {conversation({fmt::format("What is {} + {}? {}", left, right, form)}),
          std::to_string(left + right)};
}

void expect_thinking(Attempt& attempt, const protocol::ChatReply& reply, Thinking thinking) {
  if (thinking == Thinking::on && !has_thought(reply)) {
    attempt.fail("no_reasoning", "thinking is on, and the reply has none", Layer::protocol);
  } else if (thinking == Thinking::off && has_thought(reply)) {
    attempt.fail("unwanted_reasoning",
                 fmt::format(R"(thinking is off, and the reply has some: "{}")",
                             visible(reply.reasoning, 80)),
                 Layer::protocol);
  }
}

Task<Answer> ask_for_sum(Probe& probe, Thinking thinking) {
  TextQuestion question = sum_question(probe.random, "Answer with the number only.");
  question.request.thinking = thinking;
  Answer answer = co_await probe.ask(question.request);
  expect_thinking(probe.attempt, answer.reply, thinking);
  expect_word(probe.attempt, answer.reply.content, question.answer);
  co_return answer;
}

Task<> text(Probe& probe, Thinking thinking) {
  co_await ask_for_sum(probe, thinking);
}

// Only the schema names the key, so a schema that is dropped shows.
Task<> json(Probe& probe, Thinking thinking) {
  TextQuestion question = sum_question(probe.random, "Answer in JSON.");
  question.request.thinking = thinking;
  question.request.format = protocol::Format::json_schema;
  question.request.schema = object_schema({{"sum_of_both", R"({"type":"integer"})"}});
  const Answer answer = co_await probe.ask(question.request);
  expect_thinking(probe.attempt, answer.reply, thinking);
  expect_json(probe.attempt, answer.reply.content,
              fmt::format(R"({{"sum_of_both": {}}})", question.answer));
}

Task<> tool(Probe& probe, Thinking thinking) {
  ToolQuestion question = forecast_question(probe.random, 1);
  question.request.thinking = thinking;
  const Answer answer = co_await probe.ask(question.request);
  expect_thinking(probe.attempt, answer.reply, thinking);
  expect_calls(probe.attempt, answer.reply, question.calls);
}

// A model may answer a tool's result without thinking again, so none is demanded.
Task<> after_tool(Probe& probe) {
  TextQuestion question = tool_result_question(probe.random);
  question.request.thinking = Thinking::on;
  const Answer answer = co_await probe.ask(question.request);
  expect_calls(probe.attempt, answer.reply, {});
  expect_word(probe.attempt, answer.reply.content, question.answer);
}

Task<> reasoning_tokens(Probe& probe) {
  const Answer answer = co_await ask_for_sum(probe, Thinking::on);
  if (!probe.attempt.passed()) {
    co_return;
  }
  const std::optional<std::int64_t> count = answer.reply.usage.value().reasoning_tokens;
  if (!count) {
    probe.lacks("a count of reasoning tokens");
    co_return;
  }
  probe.attempt.facts["reasoning_tokens"] = *count;
  if (*count == 0) {
    probe.attempt.fail("reasoning_not_counted", "the reply has reasoning, and usage counts none",
                       Layer::protocol);
  }
}

Check switched(const char* name, Task<> (*run)(Probe&, Thinking), Thinking thinking) {
  return {name, [run, thinking](Probe& probe) { return run(probe, thinking); }};
}

}  // namespace

const Checks& checks() {
  static const Checks all = {switched("on", text, Thinking::on),
                             switched("off", text, Thinking::off),
                             switched("json_on", json, Thinking::on),
                             switched("json_off", json, Thinking::off),
                             switched("tool_on", tool, Thinking::on),
                             switched("tool_off", tool, Thinking::off),
                             {"after_tool", after_tool},
                             {"reasoning_tokens", reasoning_tokens}};
  return all;
}

Kind kind() {
  return checklist_kind<checks>(
      "reasoning", "Thinking turns on and off, stays in its field, and works with JSON and tools.");
}

}  // namespace qualify::steps::reasoning
