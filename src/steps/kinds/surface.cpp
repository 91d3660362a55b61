// The candidate offers all that the incumbent does: its models, its context and its routes.
#include "grading/token_drift.hpp"
#include "oracle/comparison.hpp"
#include "prompts/prompt_size.hpp"
#include "qualify/base/basics.hpp"
#include "qualify/base/text.hpp"

namespace qualify::steps::surface {
namespace {

using protocol::ChatRequest;

// A longer prompt would hold up the incumbent's own users. `admission` goes on to the limit.
constexpr std::int64_t longest_prompt_tokens = 16'384;
constexpr std::int64_t largest_limit_to_pass = 1 << 20;
constexpr std::size_t most_adapters = 4;

ChatRequest filler_prompt(std::string_view opening, std::size_t words) {
  std::string text = fmt::format("{}Say OK. Ignore the rest:", opening);
  while (words-- > 0) {
    text += " a";
  }
  ChatRequest request = conversation({text});
  request.max_tokens = 1;
  return request;
}

Task<> context_limit(Asking& asking) {
  const std::optional<std::int64_t> ours = asking.session.context().server.context_tokens;
  const std::optional<std::int64_t> theirs = asking.footing.server.context_tokens;
  asking.expect(theirs.has_value(), "unsupported", "the server states no limit");
  asking.expect(!ours || ours >= theirs, "context_shrunk",
                fmt::format("a request has room for {} tokens in place of {}", ours.value_or(0),
                            theirs.value_or(0)));
  co_return;
}

Task<ModelList> list_models(Asking& asking) {
  const ModelsAction action;
  Done<ModelsAction> done = co_await asking.session.perform(action);
  asking.attempt.observations.push_back(done.id);
  co_return std::move(done.result);
}

// The two are expected to name their own models differently.
Task<> models(Asking& asking) {
  const ModelList list = co_await list_models(asking);
  if (asking.is_first) {
    asking.terms = list.listed;
    std::ranges::replace(asking.terms, list.asked, std::string());
  }
  for (std::size_t index = 0; index < asking.terms.size(); ++index) {
    asking.expect(
        asking.terms[index].empty() || has(list.listed, asking.terms[index]), "model_lost",
        fmt::format("number {} of the incumbent's {} is missing", index + 1, asking.terms.size()));
  }
}

// A server of one model may answer to any name.
Task<> model_name(Asking& asking) {
  const ModelList list = co_await list_models(asking);
  if (asking.is_first) {
    asking.terms = {list.asked};
  }
  if (list.asked != asking.terms.front() && !has(list.listed, asking.terms.front())) {
    ChatOptions options = text_ignored();
    options.model = "no-such-model";
    options.tolerated.push_back(protocol::FaultCode::http_status);
    const Answer answer = co_await asking.ask(filler_prompt("", 0), options);
    asking.expect(answer.exchange.ok(), "model_renamed",
                  "the server refuses, since it serves its model under another name");
    if (answer.exchange.ok()) {
      asking.session.outcome().notes.emplace_back(
          "the model is listed under another name, but any name is answered");
    }
  }
}

Task<GreedyReply> answer_of(Asking& asking, std::string model) {
  ChatRequest request = conversation({"Describe a harbour in winter."});
  request.temperature = 0;
  request.max_tokens = 6;
  if (asking.footing.can(ability::logprobs)) {
    request.top_logprobs = 5;
  }
  ChatOptions options = text_ignored();
  options.model = std::move(model);
  const Answer answer = co_await asking.ask(request, options);
  co_return greedy_reply(answer.reply);
}

// The incumbent's must show more than the others, so that one near the line raises no alarm.
Task<> adapters(Asking& asking) {
  const ModelList list = co_await list_models(asking);
  std::vector<std::string> names = asking.is_first ? list.loaded : asking.terms;
  names.resize(std::min(names.size(), most_adapters));
  std::erase(names, list.asked);
  if (names.empty()) {
    co_return;
  }
  const GreedyReply base = co_await answer_of(asking, "");
  for (const std::string& name : names) {
    const GreedyReply own = co_await answer_of(asking, name);
    Drift drift;
    drift.add(base, own);
    const bool is_distinct = drift.divergence().value_or(own.text == base.text ? 0 : 1) >
                             (asking.is_first ? 3e-3 : 1e-3);
    if (asking.is_first && is_distinct) {
      asking.terms.push_back(name);
    }
    asking.expect(asking.is_first || is_distinct, "adapter_is_base",
                  "the answer is that of the base model");
    if (!own.tokens.empty()) {
      asking.note_first_token(name, own.tokens.front());
    }
  }
}

Task<> has_route(Asking& asking, protocol::FactLocation route) {
  asking.expect(!route.path.empty(), "unsupported", "the server has no such route");
  if (asking.attempt.passed()) {
    co_await call_route(asking.session, asking.attempt, route.get());
  }
}

Task<> long_prompt(Asking& asking) {
  constexpr std::int64_t unstated_limit = 4096;
  if (asking.is_first) {
    const std::int64_t limit = asking.footing.server.context_tokens.value_or(unstated_limit);
    const std::int64_t tokens = std::min(limit - limit / 20, longest_prompt_tokens);
    const PromptOfWords prompt = [](std::size_t words) { return filler_prompt("", words); };
    PromptSizer sizer(asking.session);
    const auto size = co_await sizer.fit(asking.attempt, prompt, tokens, tokens / 50);
    if (!size) {
      co_return;
    }
    asking.terms = {std::to_string(size->words), std::to_string(size->tokens)};
  }
  const std::int64_t tokens = std::stoll(asking.terms[1]);
  const Answer answer =
      co_await asking.ask(filler_prompt("", std::stoull(asking.terms[0])), text_ignored());
  if (answer.reply.usage) {
    // Another template, or another tokenizer, is for `rendering` to find.
    expect_uncut(asking.attempt, tokens, answer.reply.usage->prompt_tokens, tokens / 8 + 64);
  }
}

Task<> over_limit(Asking& asking) {
  const std::optional<std::int64_t> limit = asking.session.context().server.context_tokens;
  if (limit && *limit <= largest_limit_to_pass) {
    ChatOptions options = text_ignored();
    options.tolerated.push_back(protocol::FaultCode::http_status);
    const Answer answer = co_await asking.ask(filler_prompt("", *limit + *limit / 4), options);
    asking.expect(is_refusal(answer.exchange),
                  answer.exchange.ok() ? "over_limit_admitted" : "http_status",
                  fmt::format("the status is {} and no refusal", answer.exchange.status));
  }
}

// Each word is a token in any vocabulary that has " a", so each prompt fits and the two do not.
Task<> shared_pool(Asking& asking) {
  const std::optional<std::int64_t> limit = asking.footing.server.context_tokens;
  if (!limit || *limit > longest_prompt_tokens) {
    co_return;
  }
  const auto send = [&](std::size_t index) -> Task<> {
    ChatRequest request = filler_prompt(fmt::format("Page {}. ", index), *limit * 21 / 40);
    request.max_tokens = 8;
    request.ignore_eos = true;
    co_await asking.ask(request, text_ignored());
  };
  co_await asking.session.for_each(2, 2, send);
}

const Questions& questions() {
  static const Questions all = [] {
    Questions made = {
        {"context_limit", "by the limit that the server states", context_limit, ability::none},
        {"models", "in the list of models", models, ability::none},
        {"model_name", "asked for the incumbent's model by name", model_name},
        {"adapters", "asked for another listed model, such as an adapter", adapters},
        {"health", "on the incumbent's route for health checks",
         [](Asking& asking) { return has_route(asking, asking.footing.dialect().health); },
         ability::none},
        {"metrics", "on the incumbent's route for metrics",
         [](Asking& asking) {
           return has_route(asking, {.path = asking.footing.dialect().metrics_path});
         },
         ability::none},
        {"long_prompt", "with a long prompt that is within the limit", long_prompt, ability::chat,
         Burden::heavy},
        {"shared_pool", "with two long prompts at once, each of which fits", shared_pool,
         ability::chat, Burden::risky}};
    add_both_ways(made, {"over_limit", "with a prompt over the context limit", over_limit,
                         ability::chat, Burden::risky});
    return made;
  }();
  return all;
}

}  // namespace

Kind kind() {
  return comparison_kind<questions, 1000, 3>(
      "surface", "The candidate has the incumbent's models, adapters, context and routes.");
}

}  // namespace qualify::steps::surface
