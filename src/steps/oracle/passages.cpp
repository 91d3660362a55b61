#include "passages.hpp"

#include <set>

#include "qualify/base/basics.hpp"

namespace qualify::steps {
namespace {

// What follows a flip in one continuation is generated in vain.
constexpr std::size_t most_continued_tokens = 12;
// A template trims a prefix that ends in a space, so one refusal does not show that all will be.
constexpr int most_refusals_in_a_row = 3;

// The token limit may fall inside the thinking or a character, and a prefix may be all there is.
ChatOptions may_be_cut() {
  using enum protocol::FaultCode;
  return {.tolerated = {thinking_exhausted_budget, replacement_character, empty_reply}};
}

protocol::ChatRequest with_samplers_off(const Session& session, protocol::ChatRequest request) {
  const protocol::Fields& plain = traits_of(dialect_of(session)).plain_sampling;
  request.fields.insert(plain.begin(), plain.end());
  return request;
}

// Nothing unless the server took the prefix as the very tokens that the incumbent wrote, as far as
// their count shows.
Task<std::optional<GreedyReply>> go_on(Session& session, Attempt& attempt, const Passage& passage,
                                       std::size_t start, std::size_t tokens, std::int64_t depth) {
  protocol::ChatRequest request = with_samplers_off(session, passage.request);
  const auto begin = passage.pieces.begin();
  request.messages.push_back(protocol::text_message(
      protocol::Role::assistant,
      fmt::to_string(fmt::join(begin, begin + static_cast<std::ptrdiff_t>(start), ""))));
  request.max_tokens = tokens;
  const protocol::Fields& continuation = traits_of(dialect_of(session)).continuation;
  request.fields.insert(continuation.begin(), continuation.end());

  Attempt trial{attempt.id};
  const Answer answer = co_await chat(session, trial, request, may_be_cut());
  append(attempt.observations, trial.observations);
  if (trial.failure && trial.failure->layer != Layer::answer &&
      trial.failure->layer != Layer::protocol) {
    attempt.failure = trial.failure;
  }
  const bool is_same_prefix = trial.passed() && answer.reply.usage->prompt_tokens ==
                                                    depth + static_cast<std::int64_t>(start);
  co_return is_same_prefix ? std::optional(greedy_reply(answer.reply)) : std::nullopt;
}

}  // namespace

Task<protocol::ChatReply> ask_greedily(Session& session, Attempt& attempt,
                                       protocol::ChatRequest request) {
  request.allow_repetition = true;  // a loop is for the comparison to find
  Answer answer =
      co_await chat(session, attempt, with_samplers_off(session, request), may_be_cut());
  if (request.top_logprobs && answer.reply.output_bytes() > 0 &&
      std::ranges::none_of(answer.reply.logprobs, is_measured)) {
    attempt.fail("logprobs_missing", "the reply has no top_logprobs", Layer::protocol);
  }
  co_return std::move(answer.reply);
}

Task<Reading> read_passage(Session& session, Attempt& attempt, const Passage& passage,
                           std::string cache_salt) {
  protocol::ChatRequest request = passage.request;
  request.cache_salt = std::move(cache_salt);
  const protocol::ChatReply reply = co_await ask_greedily(session, attempt, request);
  Reading reading{.pieces = pieces_of(reply)};
  Drift& drift = reading.drift;
  if (!attempt.passed()) {
    co_return reading;
  }
  if (!request.top_logprobs) {
    drift.add_words(passage.reply, greedy_reply(reply));
    co_return reading;
  }
  std::set<std::size_t> open;
  for (std::size_t at = 1; at < passage.reply.tokens.size(); ++at) {
    if (is_measured(passage.reply.tokens[at])) {
      open.insert(at);
    }
  }
  for (const std::size_t at : drift.add(passage.reply, greedy_reply(reply))) {
    open.erase(at);
  }
  // A server that drafts tokens gives real logprobs for the first alone.
  const std::size_t stride = drift.blind > 0 ? 1 : most_continued_tokens;
  for (int refusals = 0; !open.empty() && refusals < most_refusals_in_a_row && attempt.passed();) {
    const std::size_t start = open.extract(open.begin()).value();
    std::size_t tokens = 1;
    while (tokens < stride && open.contains(start + tokens)) {
      ++tokens;
    }
    const std::optional<GreedyReply> more =
        co_await go_on(session, attempt, passage, start, tokens, reply.usage->prompt_tokens);
    refusals = more ? 0 : refusals + 1;
    for (const std::size_t at :
         drift.add_continuation(passage.reply, start, more.value_or(GreedyReply()))) {
      open.erase(at);
      drift.blind -= drift.blind > 0 ? 1 : 0;
    }
  }
  co_return reading;
}

}  // namespace qualify::steps
