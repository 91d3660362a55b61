// The quick checks that any chat server should pass. Each is asked whole and streamed, and has one
// right answer, so two passes also show that the modes agree.
#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "chat.hpp"
#include "graders.hpp"
#include "kind.hpp"

namespace qualify::steps::preflight {
namespace {

using protocol::ChatRequest;

// One attempt in the making.
struct Probe {
  Session& session;
  Attempt attempt;
  Random random;
  bool stream = false;

  Task<Answer> ask(ChatRequest request, ChatOptions options) {
    request.stream = stream;
    return chat(session, attempt, std::move(request), std::move(options));
  }
  Task<Answer> ask(ChatRequest request) { return ask(std::move(request), {}); }
};

struct Capital {
  const char* country;
  const char* city;
};

constexpr std::array capitals = {Capital{"France", "Paris"}, Capital{"Japan", "Tokyo"},
                                 Capital{"Italy", "Rome"}, Capital{"Germany", "Berlin"}};
constexpr std::array people = {"Maria", "Daniel", "Sofia", "Peter", "Laura", "Victor"};

// A worked example comes first in most prompts: it shows a small model the form of the answer.
ChatRequest capital_question(const Capital& capital) {
  const auto question = [](std::string_view country) {
    return fmt::format("What is the capital of {}? Answer with one word.", country);
  };
  return conversation({question("Spain"), "Madrid", question(capital.country)});
}

ChatRequest copy_request(std::string_view text) {
  const auto order = [](std::string_view what) {
    return fmt::format("Copy this text exactly, and write nothing else: {}", what);
  };
  constexpr const char* example = "Good morning, Tom! The shop opens at nine.";
  return conversation({order(example), example, order(text)});
}

Task<> smoke(Probe& probe) {
  const Capital capital = probe.random.pick(capitals);
  const Answer answer = co_await probe.ask(capital_question(capital));
  expect_word(probe.attempt, answer.reply.content, capital.city);
}

Task<> json(Probe& probe) {
  const auto order = [](std::string_view name, std::int64_t age) {
    return fmt::format(
        "Write a JSON object with the keys name and age, and nothing else. {} is {} years old.",
        name, age);
  };
  const std::string name = probe.random.pick(people);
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
  const std::string name = probe.random.pick(people);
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
  const std::string text = fmt::format(
      "{} said \"café\" and \"naïve\" in 東京, then smiled 🙂", probe.random.pick(people));
  const Answer answer = co_await probe.ask(copy_request(text));
  expect_text(probe.attempt, answer.reply.content, text);
}

struct Check {
  const char* name;
  Task<> (*run)(Probe&);
};

constexpr std::array checks = {Check{"smoke", smoke}, Check{"json", json},
                               Check{"json_schema", json_schema}, Check{"stop", stop},
                               Check{"unicode", unicode}};

std::vector<Check> chosen_checks(const campaign::Value& settings) {
  const std::vector<std::string> names = settings["checks"].texts();
  std::vector<Check> chosen;
  std::ranges::copy_if(checks, std::back_inserter(chosen), [&](const Check& check) {
    return names.empty() || std::ranges::count(names, check.name) > 0;
  });
  return chosen;
}

Task<> run_check(Session& session, Check check, bool stream) {
  Probe probe{session,
              {fmt::format("{}#{}", check.name, stream ? "streamed" : "whole")},
              session.cases(check.name),
              stream};
  probe.attempt.facts["check"] = std::string(check.name);
  co_await check.run(probe);
  session.record(probe.attempt);
}

Task<> script(Session& session) {
  const std::vector<Check> chosen = chosen_checks(session.settings());
  co_await session.for_each(
      2 * chosen.size(), session.settings()["concurrency"].integer(),
      [&](std::size_t index) { return run_check(session, chosen[index / 2], index % 2 == 1); });
}

Workload workload(const campaign::Value& settings, const campaign::Inputs&) {
  Workload load;
  for (const Check& check : chosen_checks(settings)) {
    load.attempts += 2;
    load.cases += 1;
    load.requests += check.run == stop ? 6 : 2;
  }
  load.prompt_tokens = 100 * load.requests;
  load.output_tokens = 20 * load.requests;
  return load;
}

}  // namespace

Kind kind() {
  namespace shape = campaign::shape;
  std::vector<std::string> names;
  names.reserve(checks.size());
  for (const Check& check : checks) {
    names.emplace_back(check.name);
  }
  return {{.name = "preflight",
           .summary = "Quick checks of the chat API, each asked whole and streamed.",
           .keys = {{"checks", shape::one_or_list(shape::choice(names)), "By default, all."},
                    concurrency_key()}},
          workload,
          script};
}

}  // namespace qualify::steps::preflight
