// Every chat of every step goes through here, so that each reply is held to the protocol.
#pragma once

#include <optional>
#include <vector>

#include "qualify/protocol/dialect.hpp"
#include "qualify/protocol/inquiry.hpp"
#include "qualify/protocol/reply.hpp"
#include "qualify/steps/session.hpp"

namespace qualify::steps {

struct ChatOptions {
  // Faults that are expected of this request, and do not fail the attempt.
  std::vector<protocol::FaultCode> tolerated;
  // Sends no max_tokens. Otherwise a request without one gets the profile's token budget.
  bool unlimited = false;
  std::optional<std::size_t> hang_up_after;
  std::optional<std::int64_t> not_before_us;
  // The step's key to raise when thinking uses up max_tokens, if not the profile's token_budget.
  std::string budget_key;
  std::string model;  // these two as in HttpAction
  bool only_counts = false;
};

struct Answer {
  protocol::ChatReply reply;
  protocol::Exchange exchange;
  std::int64_t waited_us = 0;  // on a rate limit, before that exchange
};

// Sends the request, and again after each 429 that `backoff` has the patience for. One that it has
// not fails the attempt, and ends the step. Gives the last exchange.
Task<protocol::Exchange> send_patiently(Session& session, Attempt& attempt, HttpAction action,
                                        protocol::Backoff& backoff);

protocol::Dialect dialect_of(const bundle::ServerIdentity& server);
inline protocol::Dialect dialect_of(const Session& session) {
  return dialect_of(session.context().server);
}

// A conversation whose turns alternate between the user, who begins, and the assistant.
protocol::ChatRequest conversation(const std::vector<std::string>& turns);

// Applies the profile's settings and sends the request. A fault in the reply, or another request's
// marker, fails the attempt.
Task<Answer> chat(Session& session, Attempt& attempt, protocol::ChatRequest request,
                  ChatOptions options);
Task<Answer> chat(Session& session, Attempt& attempt, protocol::ChatRequest request);

// Whether the reply shows thinking, as text or, where a service hides that, as a count.
bool has_thought(const protocol::ChatReply& reply);

// A 4xx that is about the request, and not about the key, the route or the rate.
bool is_refusal(const protocol::Exchange& exchange);

// Runs one of protocol's inquiries to its end. `ask` must outlive the task.
template <typename T>
Task<std::optional<T>> find_out(Session& session, Attempt& attempt,
                                const std::function<protocol::Inquiry<T>(protocol::Replies)>& ask) {
  std::vector<protocol::Exchange> replies;
  protocol::Inquiry<T> inquiry = ask(replies);
  while (inquiry.next) {
    const HttpAction action{*inquiry.next};
    protocol::Backoff backoff;
    protocol::Exchange reply = co_await send_patiently(session, attempt, action, backoff);
    replies.push_back(std::move(reply));
    inquiry = ask(replies);
  }
  co_return inquiry.answer;
}

}  // namespace qualify::steps
