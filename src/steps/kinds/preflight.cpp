// The quick checks that any chat server should pass. Each has one right answer, so a whole and a
// streamed pass also show that the modes agree.
#include <fmt/core.h>

#include "engine/checklist.hpp"
#include "engine/other_routes.hpp"
#include "prompts/haystack.hpp"
#include "prompts/questions.hpp"
#include "qualify/base/text.hpp"

namespace qualify::steps::preflight {
namespace {

using protocol::ChatRequest;

Task<> smoke(Probe& probe) {
  const TextQuestion question = capital_question(probe.random);
  const Answer answer = co_await probe.ask(question.request);
  expect_word(probe.attempt, answer.reply.content, question.answer);
}

Task<> json(Probe& probe) {
  const auto order = [](std::string_view name, std::int64_t age) {
    return fmt::format(
        "Write a JSON object with the keys name and age, and nothing else. {} is {} years old.",
        name, age);
  };
  const std::string name = probe.random.pick(first_names);
  const std::int64_t age = probe.random.between(21, 79);
  ChatRequest request =
      conversation({order("Tom", 19), R"({"name": "Tom", "age": 19})", order(name, age)});
  request.format = protocol::Format::json_object;
  const Answer answer = co_await probe.ask(request);
  expect_json(probe.attempt, answer.reply.content,
              fmt::format(R"({{"name": "{}", "age": {}}})", name, age));
}

// The prompt does not hint at the schema, so only a server that enforces it can pass.
Task<> json_schema(Probe& probe) {
  ChatRequest request = conversation({"Describe a basket of fruit in a few words."});
  request.format = protocol::Format::json_schema;
  request.schema = fmt::format(
      R"({{"type":"object","properties":{{"main_fruit":{{"type":"string","enum":["apple","pear","plum"]}},)"
      R"("basket_{0}":{{"type":"integer","enum":[1,2,3,4,5,6]}},"is_ripe":{{"type":"boolean"}}}},)"
      R"("required":["main_fruit","basket_{0}","is_ripe"],"additionalProperties":false}})",
      random_words(probe.random, 1));
  const Answer answer = co_await probe.ask(request);
  expect_schema(probe.attempt, answer.reply.content, request.schema);
}

// "Alice!" begins the stop string without completing it, which a stream must hold back and release.
Task<> stop(Probe& probe) {
  const std::string name = probe.random.pick(first_names);
  const std::string kept = fmt::format("Good evening, {}! The note says", name);
  ChatRequest request = copy_request(fmt::format("{} {}: please close the door.", kept, name));
  request.stop = {name + ":"};
  Answer answer = co_await probe.ask(request);
  // A model that quotes the text while it thinks is stopped there, and never gets to answer.
  if (answer.reply.clean() && answer.reply.content.empty() && !answer.reply.reasoning.empty()) {
    request.thinking = protocol::Thinking::off;
    answer = co_await probe.ask(request);
  }
  expect_text(probe.attempt, answer.reply.content, kept);
  if (!probe.attempt.passed() || !answer.reply.usage) {
    co_return;
  }

  // Again, with the token limit just past the stop.
  request.max_tokens = answer.reply.usage->completion_tokens + 2;
  const ChatOptions may_run_out{.tolerated = {protocol::FaultCode::thinking_exhausted_budget}};
  const Answer tight = co_await probe.ask(request, may_run_out);
  const bool ran_out_first =
      tight.reply.finish_reason == "length" && kept.starts_with(trimmed(tight.reply.content));
  if (!ran_out_first) {
    expect_text(probe.attempt, tight.reply.content, kept);
  }
}

Task<> unicode(Probe& probe) {
  const std::string text =
      fmt::format("{} said \"café\" and \"naïve\" in 東京, then smiled 🙂",
                  probe.random.pick(first_names));
  const Answer answer = co_await probe.ask(copy_request(text));
  expect_text(probe.attempt, answer.reply.content, text);
}

Task<> needle(Probe& probe) {
  constexpr std::size_t filler_words = 200;
  const Haystack haystack(probe.random, "lookup", 50);
  const Answer answer = co_await probe.ask(haystack.request("A", filler_words));
  expect_word(probe.attempt, answer.reply.content, haystack.answer());
}

Task<> forecasts(Probe& probe, std::size_t cities) {
  const ToolQuestion question = forecast_question(probe.random, cities);
  const Answer answer = co_await probe.ask(question.request);
  expect_calls(probe.attempt, answer.reply, question.calls);
  if (protocol::lacks_tools(answer.exchange)) {
    probe.lacks("tool calls");
  }
}

Task<> tool_result(Probe& probe) {
  const TextQuestion question = tool_result_question(probe.random);
  const Answer answer = co_await probe.ask(question.request);
  expect_calls(probe.attempt, answer.reply, {});
  expect_word(probe.attempt, answer.reply.content, question.answer);
  if (protocol::lacks_tools(answer.exchange)) {
    probe.lacks("tool calls");
  }
}

Task<> responses(Probe& probe) {
  TextQuestion question = capital_question(probe.random);
  question.request.api = protocol::Api::responses;
  const Answer answer = co_await probe.ask(question.request);
  expect_word(probe.attempt, answer.reply.content, question.answer);
  if (protocol::lacks_route(answer.exchange)) {
    probe.lacks("the Responses API");
  }
}

// For a server that does nothing else.
Task<> embedding(Probe& probe) {
  const std::vector<std::string> texts = {"A pear is a fruit.", "Pears are fruits.",
                                          "The train left at nine."};
  const std::vector<Embedding> all = co_await embed(probe.session, probe.attempt, texts);
  if (probe.attempt.passed() && cosine(all[0], all[1]) <= cosine(all[0], all[2])) {
    probe.attempt.fail("wrong_answer", "two texts on pears lie no nearer than one on a train");
  }
}

}  // namespace

const Checks& checks() {
  static const Checks all = {{"smoke", smoke},
                             {"json", json},
                             {"json_schema", json_schema},
                             {"needle", needle},
                             {"parallel_tools", [](Probe& probe) { return forecasts(probe, 2); }},
                             {"streaming_tool", [](Probe& probe) { return forecasts(probe, 1); }},
                             {"tool_result", tool_result},
                             {"responses", responses},
                             {"stop", stop, 3},
                             {"unicode", unicode},
                             {"embedding", embedding, 1, true}};
  return all;
}

Kind kind() {
  return checklist_kind<checks>("preflight",
                                "Quick checks of the chat API, each asked whole and streamed.");
}

}  // namespace qualify::steps::preflight
