// Every chat of every step goes through here, so that each reply is held to the protocol.
#pragma once

#include <optional>
#include <vector>

#include "qualify/protocol/dialect.hpp"
#include "qualify/protocol/reply.hpp"
#include "session.hpp"

namespace qualify::steps {

struct ChatOptions {
  // Faults that are expected of this request, and do not fail the attempt.
  std::vector<protocol::FaultCode> tolerated;
  // Sends no max_tokens. Otherwise a request without one gets the profile's token budget.
  bool unlimited = false;
  std::optional<std::size_t> hang_up_after;
  std::optional<std::int64_t> not_before_us;
};

struct Answer {
  protocol::ChatReply reply;
  protocol::Exchange exchange;
};

protocol::Dialect dialect_of(const Session& session);

// A conversation whose turns alternate between the user, who begins, and the assistant.
protocol::ChatRequest conversation(const std::vector<std::string>& turns);

// Applies the profile's settings and sends the request. A fault in the reply, or another request's
// marker, fails the attempt.
Task<Answer> chat(Session& session, Attempt& attempt, protocol::ChatRequest request,
                  ChatOptions options);
Task<Answer> chat(Session& session, Attempt& attempt, protocol::ChatRequest request);

}  // namespace qualify::steps
