#include "prompt_size.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

namespace qualify::steps {

using protocol::ChatRequest;

ChatOptions text_ignored() {
  using enum protocol::FaultCode;
  return {
      .tolerated = {markup_leak, replacement_character, empty_reply, thinking_exhausted_budget}};
}

void expect_uncut(Attempt& attempt, std::int64_t sent, std::int64_t counted, std::int64_t margin) {
  if (counted < sent - margin) {
    attempt.fail(
        "prompt_truncated",
        fmt::format("the server took a prompt of {} tokens, and counted {}", sent, counted),
        Layer::protocol);
  }
}

Task<std::optional<std::int64_t>> PromptSizer::count_by_usage(Attempt& attempt,
                                                              ChatRequest request) {
  request.max_tokens = 1;
  ChatOptions options = text_ignored();
  options.only_counts = true;
  const Answer answer = co_await chat(session_, attempt, std::move(request), options);
  co_return attempt.passed() ? std::optional(answer.reply.usage.value().prompt_tokens)
                             : std::nullopt;
}

Task<std::optional<std::int64_t>> PromptSizer::count_text(Attempt& attempt, ChatRequest request) {
  for (protocol::Message& message : request.messages) {
    std::erase_if(message.parts, [](const protocol::Part& part) {
      return part.kind != protocol::Part::Kind::text;
    });
  }
  const std::function ask = [&](protocol::Replies replies) {
    return protocol::count_tokens(dialect_of(session_), request, replies);
  };
  co_return co_await find_out(session_, attempt, ask);
}

// A long jump stops short, since a prompt over the limit may be refused, or cut, and not counted.
std::size_t PromptSizer::next_words(PromptSize last, std::int64_t aim) const {
  constexpr std::int64_t most_tokens_a_word = 8;
  if (learnt_from_words_ == 0) {
    return std::clamp<std::int64_t>((aim - last.tokens) / most_tokens_a_word, 10, 280);
  }
  const double more = std::floor(static_cast<double>(aim - last.tokens) / tokens_per_word_);
  const auto words =
      static_cast<std::size_t>(std::max(static_cast<double>(last.words) + more, 0.0));
  return words > 2 * learnt_from_words_ ? words - words / 8 : words;
}

Task<std::optional<PromptSize>> PromptSizer::fit(Attempt& attempt, const PromptOfWords& prompt,
                                                 std::int64_t tokens, std::int64_t slack) {
  const std::optional<std::int64_t> bare = co_await count_by_usage(attempt, prompt(0));
  if (bare > tokens) {
    attempt.fail("length_too_short",
                 fmt::format("the question alone takes {} tokens of {}", *bare, tokens),
                 Layer::harness);
  }
  if (!attempt.passed()) {
    co_return std::nullopt;
  }
  // The tokenizer route misses images, and whatever the profile's settings add to the template.
  const std::optional<std::int64_t> bare_text = co_await count_text(attempt, prompt(0));

  PromptSize best{0, *bare};
  PromptSize last = best;
  for (std::uint64_t tries = 0; tries < most_tries && tokens - best.tokens > slack; ++tries) {
    const std::size_t words = next_words(last, tokens - slack / 2);
    if (words == best.words) {
      break;
    }
    std::optional<std::int64_t> count;
    if (bare_text) {
      count = co_await count_text(attempt, prompt(words));
    }
    if (count) {
      *count += *bare - *bare_text;
    } else {
      count = co_await count_by_usage(attempt, prompt(words));
    }
    if (!count) {
      co_return std::nullopt;
    }
    // No tokenizer packs more words than this into a token. It also bounds the next prompt.
    constexpr double fewest_tokens_a_word = 0.2;
    const auto filler_tokens =
        std::llround(std::max(tokens_per_word_, fewest_tokens_a_word) * static_cast<double>(words));
    expect_uncut(attempt, *bare + filler_tokens, *count,
                 learnt_from_words_ == 0 ? 0 : filler_tokens / 4 + 16);
    if (!attempt.passed()) {
      co_return std::nullopt;
    }
    if (words > learnt_from_words_) {
      tokens_per_word_ = std::max(static_cast<double>(*count - *bare) / static_cast<double>(words),
                                  fewest_tokens_a_word);
      learnt_from_words_ = words;
    }
    last = {words, *count};
    best = last.tokens <= tokens && last.tokens > best.tokens ? last : best;
  }
  co_return best;
}

}  // namespace qualify::steps
