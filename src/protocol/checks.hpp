// The checks on an assembled reply. Each adds its faults to it.
#pragma once

#include "qualify/protocol/reply.hpp"

namespace qualify::protocol {

// For a reply that ran to its end: the finish reason, tool calls, stop strings and usage.
void check_finished(const ChatRequest& request, ChatReply& reply);

// For any reply: encoding, markup and loops.
void check_text(const ChatRequest& request, ChatReply& reply);

// By the count as well, because llama-server calls a cut response "completed".
inline bool reached_token_limit(const ChatRequest& request, const ChatReply& reply) {
  return reply.finish_reason == "length" || (request.max_tokens && reply.usage &&
                                             reply.usage->completion_tokens >= *request.max_tokens);
}

}  // namespace qualify::protocol
