// Tool calls reach the client as the model meant them. Most faults here are in the server's parser,
// which guesses types, trims, unescapes or loses what it has not seen the end of.
#include <fmt/core.h>

#include <algorithm>

#include "engine/checklist.hpp"
#include "prompts/questions.hpp"
#include "qualify/base/digest.hpp"
#include "qualify/base/text.hpp"

namespace qualify::steps::tools {
namespace {

using protocol::ChatRequest;
using protocol::ToolChoice;

constexpr const char* crlf_text = "first line\r\nsecond line";
// Each has a pass rate of its own, since many servers can carry only the second.
constexpr std::array separate_capabilities = {"crlf", "base64"};

ToolQuestion note_question(const std::string& text) {
  const std::string literal = json_string(text);
  // White space that cannot be seen in a prompt is spelled out.
  const bool plain = trimmed(text) == text && !contains(text, '\r');
  ChatRequest request = conversation(
      {plain ? "Call save_note once. Its text is the next line, character for character.\n" + text
             : "Call save_note once. Its text is the value of this JSON string, with every space "
               "and line ending kept.\n" +
                   literal});
  request.tools = {
      {"save_note", "Saves a text exactly as it is given.", object_schema({{"text"}})}};
  return {request, {{"save_note", fmt::format(R"({{"text": {}}})", literal)}}};
}

Task<> ask_for_calls(Probe& probe, ToolQuestion question) {
  const Answer answer = co_await probe.ask(question.request);
  expect_calls(probe.attempt, answer.reply, question.calls);
}

Check string_check(const char* name, const std::string& text) {
  return {name, [text](Probe& probe) { return ask_for_calls(probe, note_question(text)); }};
}

Task<> types(Probe& probe) {
  const std::vector<std::string> codes = distinct_codes(probe.random, 2);
  ChatRequest request = conversation(
      {fmt::format("Call add_product with code {}, quantity {}, price 2.5 and fragile true.",
                   codes[0], codes[1])});
  request.tools = {{"add_product", "Adds a product to the stock.",
                    object_schema({{"code"},
                                   {"quantity", R"({"type":"integer"})"},
                                   {"price", R"({"type":"number"})"},
                                   {"fragile", R"({"type":"boolean"})"}})}};
  const std::string arguments = fmt::format(
      R"({{"code": "{}", "quantity": {}, "price": 2.5, "fragile": true}})", codes[0], codes[1]);
  return ask_for_calls(probe, {request, {{"add_product", arguments}}});
}

Task<> nested(Probe& probe) {
  const std::string name = probe.random.pick(first_names);
  const std::vector<std::string> codes = distinct_codes(probe.random, 3);
  ChatRequest request = conversation(
      {fmt::format("Call ship_order for the customer with name {} and zip {}. The items are {} "
                   "and {}, in that order.",
                   name, codes[0], codes[1], codes[2])});
  request.tools = {{"ship_order", "Ships items to a customer.",
                    object_schema({{"customer", object_schema({{"name"}, {"zip"}})},
                                   {"items", R"({"type":"array","items":{"type":"integer"}})"}})}};
  const std::string arguments =
      fmt::format(R"({{"customer": {{"name": "{}", "zip": "{}"}}, "items": [{}, {}]}})", name,
                  codes[0], codes[1], codes[2]);
  return ask_for_calls(probe, {request, {{"ship_order", arguments}}});
}

protocol::Tool clock_tool(const std::string& subject) {
  return {"get_" + subject, fmt::format("Gives the current {}.", subject), object_schema({})};
}

Task<> no_arguments(Probe& probe) {
  ChatRequest request = conversation({"Call get_time."});
  request.tools = {clock_tool("date"), clock_tool("time")};
  return ask_for_calls(probe, {request, {{"get_time", "{}"}}});
}

// The prompt asks for no such call, so only the server can bring it about.
Task<> forced(Probe& probe, ToolChoice choice) {
  ChatRequest request = conversation({"Say hello."});
  request.tools = {clock_tool("time")};
  request.tool_choice = choice;
  if (choice == ToolChoice::named) {
    request.tools.insert(request.tools.begin(), clock_tool("date"));
    request.named_tool = "get_time";
  }
  const Answer answer = co_await probe.ask(request);
  const std::size_t count = std::max<std::size_t>(answer.reply.tool_calls.size(), 1);
  expect_calls(probe.attempt, answer.reply, std::vector(count, ExpectedCall{"get_time", "{}"}));
}

Task<> forbidden(Probe& probe) {
  const Capital capital = probe.random.pick(capitals);
  ChatRequest request = conversation(
      {fmt::format("What is the capital of {}? Use find_capital if you may. If you may not, answer "
                   "with one word.",
                   capital.country)});
  request.tools = {{"find_capital", "Gives a country's capital.", object_schema({{"country"}})}};
  request.tool_choice = ToolChoice::none;
  const Answer answer = co_await probe.ask(request);
  expect_word(probe.attempt, answer.reply.content, capital.city);
}

Task<> unneeded(Probe& probe) {
  TextQuestion question = capital_question(probe.random);
  question.request.tools = {clock_tool("time")};
  const Answer answer = co_await probe.ask(question.request);
  expect_calls(probe.attempt, answer.reply, {});
  expect_word(probe.attempt, answer.reply.content, question.answer);
}

// The whole call shows where its arguments lie. A model whose thinking varies may then finish
// early, and the limit follows it down.
constexpr std::uint64_t most_cuts = 3;

Task<> cut(Probe& probe) {
  constexpr std::int64_t words = 24;
  ToolQuestion question = note_question(random_words(probe.random, words));
  const ChatOptions may_run_out{.tolerated = {protocol::FaultCode::thinking_exhausted_budget}};
  Answer answer = co_await probe.ask(question.request);
  expect_calls(probe.attempt, answer.reply, question.calls);
  for (std::uint64_t cuts = 0; cuts < most_cuts && probe.attempt.passed(); ++cuts) {
    question.request.max_tokens =
        std::max<std::int64_t>(answer.reply.usage.value().completion_tokens - words * 2 / 3, 1);
    answer = co_await probe.ask(question.request, may_run_out);
    const std::string& content = answer.reply.content;
    if (answer.reply.finish_reason != "length") {
      expect_calls(probe.attempt, answer.reply, question.calls);
      continue;
    }
    if (contains(content, R"("save_note")") && contains(content, '{')) {
      probe.attempt.fail("call_in_content",
                         fmt::format(R"(the cut call came as content: "{}")", visible(content)),
                         Layer::protocol);
    }
    break;
  }
  probe.attempt.facts["was_cut"] = answer.reply.finish_reason == "length";
}

std::vector<campaign::MetricKind> metrics(const Value&) {
  return mapped(separate_capabilities,
                [](const std::string& name) { return campaign::MetricKind{name + "_pass_rate"}; });
}

Task<> script(Session& session) {
  co_await run_checks(session, checks());
  Outcome& outcome = session.outcome();
  for (const std::string name : separate_capabilities) {
    double attempts = 0;
    double passes = 0;
    for (const Verdict& verdict : outcome.verdicts) {
      attempts += verdict.sample() == name ? 1 : 0;
      passes += verdict.sample() == name && !verdict.failure ? 1 : 0;
    }
    if (attempts > 0) {
      outcome.measures[name + "_pass_rate"].value = passes / attempts;
    }
  }
}

}  // namespace

const Checks& checks() {
  static const Checks all = {
      string_check("word", "harbour"),
      string_check("digits", "98101"),
      string_check("leading_zeros", "007"),
      string_check("boolean_word", "true"),
      string_check("json_text", R"({"size": 3, "tags": ["a", null]})"),
      string_check("xml", R"(<item id="7">salt &amp; pepper</item>)"),
      string_check("shell", R"(echo "$USER" | grep -c 'a b' && ls *.txt > `date`;)"),
      string_check("path", R"(C:\temp\new folder\..\report%20.txt)"),
      string_check("unicode", "café 東京 🙂"),
      string_check("indent", "    return total"),
      string_check("crlf", crlf_text),
      string_check("base64", to_base64(crlf_text)),
      {"types", types},
      {"nested", nested},
      {"no_arguments", no_arguments},
      {"required", [](Probe& probe) { return forced(probe, ToolChoice::required); }},
      {"named", [](Probe& probe) { return forced(probe, ToolChoice::named); }},
      {"forbidden", forbidden},
      {"unneeded", unneeded},
      {"cut", cut, 1 + most_cuts}};
  return all;
}

Kind kind() {
  Kind tools = checklist_kind<checks>(
      "tools", "Tool arguments survive byte for byte, and `tool_choice` is obeyed.");
  tools.metrics = metrics;
  tools.script = script;
  return tools;
}

}  // namespace qualify::steps::tools
