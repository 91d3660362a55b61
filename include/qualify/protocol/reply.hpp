// What a server answered, read the same way from a stream or a whole body, and held to the
// protocol.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "qualify/protocol/exchange.hpp"
#include "qualify/protocol/fault.hpp"
#include "qualify/protocol/request.hpp"

namespace qualify::protocol {

struct Usage {
  std::int64_t prompt_tokens = 0;
  std::int64_t completion_tokens = 0;
  std::optional<std::int64_t> total_tokens;
  std::optional<std::int64_t> cached_tokens;
  std::optional<std::int64_t> reasoning_tokens;

  bool operator==(const Usage&) const = default;
};

struct TokenChance {
  std::string token;
  double logprob = 0;

  bool operator==(const TokenChance&) const = default;
};

struct TokenLogprobs {
  TokenChance chosen;
  std::vector<TokenChance> top;

  bool operator==(const TokenLogprobs&) const = default;
};

// Microseconds from the actual send; add Exchange::lag_us() to count from the scheduled one. Output
// is reasoning, content or a tool-call delta that is not empty. A whole reply has only e2e_us.
struct Timing {
  std::optional<std::int64_t> ttfo_us;  // to the first output
  std::optional<std::int64_t> ttft_us;  // to the first content
  std::int64_t e2e_us = 0;              // to the last byte
  std::vector<std::int64_t> gaps_us;    // between chunks with output, which are not tokens

  bool operator==(const Timing&) const = default;
};

struct ChatReply {
  std::string content;
  std::string reasoning;
  // Every entry, in order. A malformed one is kept as far as it goes, and raises a fault.
  std::vector<ToolCall> tool_calls;
  // Empty when none came. The Responses API's status is put in the chat API's words.
  std::string finish_reason;
  std::optional<Usage> usage;
  std::vector<TokenLogprobs> logprobs;
  std::string error;  // the server's own message
  Timing timing;

  // At most one of each code, with the root cause first. A reply that the client hung up on is
  // checked only as far as it got.
  std::vector<Fault> faults;

  bool clean() const { return faults.empty(); }
  bool has(FaultCode code) const;
  bool has(FaultKind kind) const;

  std::int64_t output_bytes() const;  // of the content, the reasoning and the calls

  // The assistant's turn, to send back in the next request.
  Message as_message() const;

  bool operator==(const ChatReply&) const = default;
};

// Never throws, whatever the server sent.
ChatReply parse_reply(const ChatRequest& request, const Exchange& exchange);

// The message in an error body of any dialect, or else the start of the body.
std::string error_message(const Exchange& exchange);

}  // namespace qualify::protocol
