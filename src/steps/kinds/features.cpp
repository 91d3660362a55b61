// The built-in probes, as far as the incumbent passes them.
#include "load/load_checks.hpp"
#include "oracle/comparison.hpp"
#include "prompts/marker.hpp"
#include "prompts/prompt_size.hpp"
#include "prompts/questions.hpp"
#include "qualify/base/basics.hpp"
#include "qualify/base/text.hpp"

namespace qualify::steps::features {
namespace {

using protocol::ChatRequest;

// New for each asking and each run, so that no cache has seen it; and the same on both sides.
Random unseen(Asking& asking) {
  return asking.session.fresh(std::to_string(asking.random.next()));
}

std::int64_t words_that_fit(const Asking& asking, std::int64_t words) {
  return std::min(words, asking.footing.server.context_tokens.value_or(3 * words) / 3);
}

// A follow-up turn needs all that a repeat does, and the template must not rewrite the history.
Task<> cache(Asking& asking) {
  Random random = unseen(asking);
  const std::int64_t words = words_that_fit(asking, CacheTrial::fewest_words);
  ChatRequest request = conversation({random_words(random, words) + "\n\nSay OK."});
  request.max_tokens = 1;
  const Answer cold = co_await asking.ask(request, text_ignored());
  request.messages.push_back(protocol::text_message(protocol::Role::assistant, "OK."));
  request.messages.push_back(protocol::text_message(protocol::Role::user, "Say it again."));
  const Answer warm = co_await asking.ask(request, text_ignored());
  const CacheTrial trial{words, cold.reply.timing.e2e_us, warm.reply.timing.e2e_us,
                         warm.reply.usage.value_or(protocol::Usage()).cached_tokens};
  asking.expect(trial.hit(), "cache_never_hits",
                fmt::format("the prompt is computed anew: {} tokens were cached, and it took {} ms "
                            "against {} ms at first",
                            trial.cached.value_or(0), trial.warm_us / 1000, trial.cold_us / 1000));
}

// Lengths differ, since padding and batching go wrong between unequal prompts.
Task<> together(Asking& asking) {
  constexpr std::size_t clients = 4;
  constexpr std::size_t rounds = 4;
  Random random = unseen(asking);
  std::vector<std::string> markers;
  std::vector<ChatRequest> requests;
  for (std::size_t index = 0; index < clients; ++index) {
    markers.push_back(make_marker(random, asking.session.nonce()));
    requests.push_back(ticket_request(
        markers.back(), "", random_words(random, index % 2 * words_that_fit(asking, 72))));
    requests.back().temperature = 0;
    requests.back().max_tokens = asking.most_tokens ? std::optional(16) : std::nullopt;
  }
  std::vector<bool> right_alone(clients);
  std::size_t round = 0;
  const auto send = [&](std::size_t index) -> Task<> {
    const Answer answer = co_await asking.ask(requests[index], text_ignored());
    const bool right = trimmed(answer.reply.content) == markers[index];
    if (round == 0) {
      right_alone[index] = right;
    } else if (right_alone[index] && !right) {
      fail_with_difference(asking.attempt, "differs_under_load", markers[index],
                           answer.reply.content);
    }
  };
  for (; round <= rounds && asking.attempt.passed(); ++round) {
    co_await asking.session.for_each(clients, round == 0 ? 1 : clients, send);
    if (!has(right_alone, true)) {
      asking.attempt.fail("unsupported", "the model returns no marker, even when asked alone");
    }
  }
}

Task<> hang_up(Asking& asking) {
  const std::optional<double> before =
      co_await requests_in_progress(asking.session, asking.attempt);
  if (!before) {
    asking.expect(!asking.is_first, "unsupported", "the server has no gauge of its requests");
    co_return;
  }
  ChatRequest request = conversation({"Write a long, detailed story about a harbour."});
  request.stream = request.ignore_eos = true;
  const ChatOptions options{.hang_up_after = 2};
  co_await chat(asking.session, asking.attempt, request, options);
  co_await expect_idle(asking.session, asking.attempt, *before, default_idle_seconds / 2, "");
}

Task<> batching(Asking& asking) {
  constexpr BatchSize size{.words = 12, .most_chunks = 24, .most_tries = 1};
  const Batching seen = co_await observe_batching(asking.session, asking.attempt, true, size);
  asking.expect(seen != Batching::in_turn, "served_in_turn", "they are served one at a time");
  asking.expect(seen == Batching::side_by_side || !asking.is_first, "unsupported",
                "the replies were too quick to show whether they overlap");
}

// To keep the step short: another check covers each of the first, and the second are asked either
// whole or streamed.
constexpr std::string_view left_out =
    "preflight/responses preflight/streaming_tool tools/word tools/leading_zeros tools/base64 "
    "tools/required tools/named tools/forbidden agentic/transfer agentic/discover";
constexpr std::string_view asked_one_way =
    "recall agentic vision preflight/smoke preflight/needle tools/json_text tools/xml tools/shell "
    "tools/path";

// `opener` is asked of any server, and shows whether it has the ability that the others need.
void add_checks(Questions& all, const std::string& kind, const Checks& checks, const char* needs,
                const std::string& opener = "") {
  for (const Check& check : checks) {
    const std::string name = kind + "/" + check.name;
    if (check.only_if_named || is_listed(name, left_out)) {
      continue;
    }
    const bool opens = check.name == opener;
    const auto ask = [&check, opens, needs](Asking& asking) -> Task<> {
      co_await check.run(asking);
      // One wrong answer does not show that it lacks the ability.
      const bool was_served = asking.attempt.failure.value_or(Failure()).layer == Layer::answer;
      asking.footing.abilities.insert(opens && was_served ? needs : ability::none);
    };
    const bool last_was_streamed = !all.empty() && all.back().stream;
    add_both_ways(all, {name, fmt::format("in the {} check {}", kind, check.name), ask,
                        opens ? ability::chat : needs});
    if (is_listed(kind, asked_one_way) || is_listed(name, asked_one_way)) {
      all.erase(all.end() - (last_was_streamed ? 1 : 2));
    }
  }
}

const Questions& questions() {
  static const Questions made = [] {
    Questions all;
    add_checks(all, "preflight", preflight::checks(), ability::chat);
    // The whole reply shows whether the model makes calls at all.
    std::ranges::find(all, "preflight/parallel_tools#streamed", &Question::name)->needs =
        ability::tools;
    add_checks(all, "recall", recall::checks(), ability::chat);
    add_checks(all, "tools", tools::checks(), ability::tools);
    add_checks(all, "agentic", agentic::checks(), ability::tools);
    add_checks(all, "reasoning", reasoning::checks(), ability::reasoning);
    add_checks(all, "vision", vision::checks(), ability::vision, "colour");
    append(all, Questions{{"cache", "on a follow-up turn of a long conversation", cache,
                           ability::chat, Burden::heavy},
                          {"isolation/together", "with requests side by side", together},
                          {"isolation/hang_up", "after a client hangs up", hang_up, ability::chat,
                           Burden::heavy},
                          {"batching", "with four requests at once that set no limit", batching,
                           ability::chat, Burden::heavy}});
    return all;
  }();
  return made;
}

}  // namespace

Kind kind() {
  return comparison_kind<questions, 120, 10>(
      "features", "The built-in probes, as far as the incumbent passes them.");
}

}  // namespace qualify::steps::features
