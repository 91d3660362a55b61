// Makes a prompt of a given number of tokens, as the server counts them.
#pragma once

#include <functional>
#include <optional>

#include "engine/chat.hpp"

namespace qualify::steps {

using PromptOfWords = std::function<protocol::ChatRequest(std::size_t filler_words)>;

struct PromptSize {
  std::size_t words = 0;
  std::int64_t tokens = 0;
};

// For a request whose reply is cut after a token or so, where the text says nothing.
ChatOptions text_ignored();

// Fails the attempt if the server counted much less than was sent.
void expect_uncut(Attempt& attempt, std::int64_t sent, std::int64_t counted, std::int64_t margin);

// Counts with the server's tokenizer route, or else by the usage of a one-token request. It learns
// how many tokens a filler word takes, so give one sizer only prompts with the same filler.
class PromptSizer {
 public:
  static constexpr std::uint64_t most_tries = 8;
  static constexpr std::uint64_t most_requests = 1 + 2 * (1 + most_tries);

  explicit PromptSizer(Session& session) : session_(session) {}

  // The longest prompt that it finds of at most `tokens`. It stops once within `slack` of that.
  // Gives nothing if the attempt has failed. `prompt` must outlive the task.
  Task<std::optional<PromptSize>> fit(Attempt& attempt, const PromptOfWords& prompt,
                                      std::int64_t tokens, std::int64_t slack);

  double tokens_per_word() const { return tokens_per_word_; }

 private:
  Task<std::optional<std::int64_t>> count_by_usage(Attempt& attempt, protocol::ChatRequest request);
  Task<std::optional<std::int64_t>> count_text(Attempt& attempt, protocol::ChatRequest request);
  std::size_t next_words(PromptSize last, std::int64_t aim) const;

  Session& session_;
  double tokens_per_word_ = 0;
  std::size_t learnt_from_words_ = 0;
};

}  // namespace qualify::steps
