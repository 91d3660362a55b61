#include "footing.hpp"

#include "prompts/prompt_size.hpp"
#include "qualify/base/basics.hpp"

namespace qualify::steps {
namespace {

// Nothing if it failed. A hiccup must not pass for a lack, so all but a refusal is asked again.
Task<std::optional<protocol::ChatReply>> greet(Session& session, Attempt& all,
                                               protocol::ChatRequest request) {
  for (int tries = 0; tries < 2; ++tries) {
    Attempt attempt{all.id};
    Answer answer = co_await chat(session, attempt, request, text_ignored());
    append(all.observations, attempt.observations);
    all.failure = attempt.failure;
    if (attempt.passed()) {
      co_return std::move(answer.reply);
    }
    if (is_refusal(answer.exchange) || attempt.failure->timed_out() || session.cut_short()) {
      break;
    }
  }
  co_return std::nullopt;
}

}  // namespace

Task<Footing> find_footing(Session& session) {
  constexpr std::int64_t tokens_to_show_thinking = 4;
  Footing footing{session.context().server};
  Attempt attempt{.id = "greeting", .counted = false};
  protocol::ChatRequest request = conversation({"Hello"});
  request.max_tokens = tokens_to_show_thinking;
  if (const auto plain = co_await greet(session, attempt, request)) {
    footing.abilities.insert(ability::chat);
    footing.thinks_unasked = has_thought(*plain);

    protocol::ChatRequest thinking = request;
    thinking.thinking = protocol::Thinking::on;
    const auto thought = co_await greet(session, attempt, thinking);
    if (footing.thinks_unasked || (thought && has_thought(*thought))) {
      footing.abilities.insert(ability::reasoning);
    }
    // Some hosted services list five at the most.
    for (int wanted = 20; wanted >= 5 && !footing.can(ability::logprobs); wanted /= 4) {
      request.top_logprobs = wanted;
      request.max_tokens = footing.thinks_unasked ? tokens_to_show_thinking : 1;
      const auto listed = co_await greet(session, attempt, request);
      if (listed && !listed->logprobs.empty() && listed->logprobs.front().top.size() > 1) {
        footing.abilities.insert(ability::logprobs);
        footing.most_alternatives = wanted;
      }
    }
    attempt.failure.reset();
  }
  session.record(attempt);
  co_return footing;
}

}  // namespace qualify::steps
