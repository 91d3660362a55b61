#include "chat.hpp"

#include "prompts/marker.hpp"
#include "qualify/base/basics.hpp"
#include "qualify/base/text.hpp"
#include "qualify/protocol/quirks.hpp"
#include "qualify/protocol/tool_observations.hpp"

namespace qualify::steps {
namespace {

using protocol::ChatRequest;
using protocol::FaultCode;
using protocol::FaultKind;

// Some servers refuse a request whose prompt and budget together pass the context limit.
std::int64_t token_budget(const Session& session, const ChatRequest& request) {
  constexpr std::int64_t template_tokens = 256;
  constexpr std::int64_t fewest_tokens = 64;
  const std::int64_t budget = session.profile().token_budget;
  const std::optional<std::int64_t> limit = session.context().server.context_tokens;
  if (!limit) {
    return budget;
  }
  std::int64_t characters = 0;
  for (const protocol::Message& message : request.messages) {
    for (const protocol::Part& part : message.parts) {
      characters += part.kind == protocol::Part::Kind::text ? std::ssize(part.value) : 0;
    }
  }
  for (const protocol::Tool& tool : request.tools) {
    characters += std::ssize(tool.description) + std::ssize(tool.parameters);
  }
  return std::min(budget, std::max(*limit - characters / 2 - template_tokens, fewest_tokens));
}

void apply_profile(const Session& session, const ChatOptions& options, ChatRequest& request) {
  const campaign::Profile& profile = session.profile();
  request.temperature = request.temperature.value_or(profile.temperature);
  request.top_p = request.top_p ? request.top_p : profile.top_p;
  if (request.thinking == protocol::Thinking::unset && profile.thinking) {
    request.thinking = *profile.thinking ? protocol::Thinking::on : protocol::Thinking::off;
  }
  if (!request.max_tokens && !options.unlimited) {
    request.max_tokens = token_budget(session, request);
  }
}

Layer layer_of(FaultCode code) {
  if (code == FaultCode::not_sent || code == FaultCode::cancelled) {
    return Layer::harness;
  }
  switch (kind_of(code)) {
    case FaultKind::transport:
      return Layer::transport;
    case FaultKind::protocol:
      return Layer::protocol;
    default:
      return Layer::answer;
  }
}

void fail_on_faults(const Session& session, const protocol::ChatReply& reply,
                    const ChatOptions& options, Attempt& attempt) {
  for (const protocol::Fault& fault : reply.faults) {
    if (has(options.tolerated, fault.code)) {
      continue;
    }
    const std::string key = options.budget_key.empty()
                                ? "token_budget of the " + session.profile().name
                                : options.budget_key;
    const std::string advice =
        fault.code == FaultCode::thinking_exhausted_budget ? "; raise " + key : "";
    attempt.fail(std::string(name_of(fault.code)), fault.message + advice, layer_of(fault.code));
  }
}

void fail_on_foreign_marker(const Session& session, const protocol::ChatReply& reply,
                            std::string_view sent, Attempt& attempt) {
  std::vector<std::string_view> texts = {reply.content, reply.reasoning};
  for (const protocol::ToolCall& call : reply.tool_calls) {
    texts.emplace_back(call.arguments);
  }
  for (const std::string_view text : texts) {
    for (const std::string_view marker : markers_in(text, session.nonce())) {
      if (!contains(sent, marker)) {
        attempt.fail("foreign_marker",
                     fmt::format("the reply holds {}, which only another request had", marker),
                     Layer::protocol);
      }
    }
  }
}

void attach_tool_observations(Session& session, const protocol::ChatReply& reply,
                              Attempt& attempt) {
  // One more than is scanned, so that the view can say that it left some out.
  constexpr std::size_t most_replies = 5;
  std::vector<protocol::Message>& replies = session.replies_of(attempt);
  if (replies.size() < most_replies) {
    replies.push_back({.role = protocol::Role::assistant, .tool_calls = reply.tool_calls});
    attempt.facts["tool_observations"] =
        JsonText{as_json_text(protocol::observe_tool_calls(replies))};
  }
}

// Every later request would wait out the same limit, perhaps with the incumbent down.
void give_up_on_rate_limit(Session& session, Attempt& attempt, const protocol::Exchange& reply,
                           const protocol::Backoff& backoff) {
  attempt.fail("rate_limited",
               fmt::format("HTTP 429 after {} in {} s, with a Retry-After of {} s; lift the rate "
                           "limit for this client, or lower the step's concurrency",
                           plural(backoff.waits(), "wait"), backoff.waited_us() / 1'000'000,
                           *reply.retry_after_us / 1'000'000),
               Layer::environment);
  if (!session.cut_short()) {
    session.outcome().cut_short = rate_limit_stayed;
  }
}

}  // namespace

Task<protocol::Exchange> send_patiently(Session& session, Attempt& attempt, HttpAction action,
                                        protocol::Backoff& backoff) {
  while (true) {
    Done<HttpAction> done = co_await session.perform(action);
    attempt.observations.push_back(done.id);
    if (session.is_recorded() && done.result.ending == protocol::Ending::not_sent) {
      attempt.fail(not_recorded, "the baseline was not asked this", Layer::harness);
    }
    const std::optional<std::int64_t> wait_us = backoff.wait_after(done.result);
    if (!wait_us) {
      if (done.result.retry_after_us) {
        give_up_on_rate_limit(session, attempt, done.result, backoff);
      }
      co_return std::move(done.result);
    }
    ++session.outcome().sent_again;
    attempt.facts["rate_limited"] = true;
    action.not_before_us = done.result.sent_us + done.result.elapsed_us + *wait_us;
  }
}

protocol::Dialect dialect_of(const bundle::ServerIdentity& server) {
  return protocol::parse_dialect(server.dialect).value_or(protocol::Dialect::openai);
}

ChatRequest conversation(const std::vector<std::string>& turns) {
  ChatRequest request;
  for (const std::string& turn : turns) {
    const bool users = request.messages.size() % 2 == 0;
    request.messages.push_back(
        protocol::text_message(users ? protocol::Role::user : protocol::Role::assistant, turn));
  }
  return request;
}

Task<Answer> chat(Session& session, Attempt& attempt, ChatRequest request, ChatOptions options) {
  apply_profile(session, options, request);
  protocol::allow_for(session.context().quirks, request);
  const HttpAction action{protocol::chat_call(request, dialect_of(session)),
                          request.max_tokens,
                          options.hang_up_after,
                          options.not_before_us,
                          options.model,
                          options.only_counts};
  protocol::Backoff backoff;
  protocol::Exchange exchange = co_await send_patiently(session, attempt, action, backoff);

  Answer answer{protocol::parse_reply(request, exchange), std::move(exchange), backoff.waited_us()};
  protocol::allow_for(session.context().quirks, answer.reply);
  // Such a reply is spared the checks on how it ends.
  if (answer.exchange.ending == protocol::Ending::hung_up && !options.hang_up_after) {
    attempt.fail("cancelled", "the client hung up without being told to", Layer::harness);
  }
  fail_on_foreign_marker(session, answer.reply, action.call.body, attempt);
  const bool had_failed = !attempt.passed();
  fail_on_faults(session, answer.reply, options, attempt);
  if (!had_failed && attempt.failure && answer.reply.has(FaultCode::http_status)) {
    attempt.failure->status = answer.exchange.status;
  }
  if (!request.tools.empty() || !answer.reply.tool_calls.empty()) {
    attach_tool_observations(session, answer.reply, attempt);
  }
  co_return answer;
}

Task<Answer> chat(Session& session, Attempt& attempt, ChatRequest request) {
  return chat(session, attempt, std::move(request), {});
}

bool is_refusal(const protocol::Exchange& exchange) {
  constexpr std::array other_causes = {401, 403, 404, 408, 429};
  return exchange.ending == protocol::Ending::complete && exchange.status / 100 == 4 &&
         !has(other_causes, exchange.status);
}

bool has_thought(const protocol::ChatReply& reply) {
  // With thinking off, some templates still emit an empty block, and count its tags.
  constexpr std::int64_t empty_block_tokens = 4;
  return !trimmed(reply.reasoning).empty() ||
         (reply.usage && reply.usage->reasoning_tokens.value_or(0) > empty_block_tokens);
}

}  // namespace qualify::steps
