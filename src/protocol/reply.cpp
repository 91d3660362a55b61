#include "qualify/protocol/reply.hpp"

#include <algorithm>
#include <array>

#include "qualify/base/text.hpp"
#include "qualify/protocol/fault.hpp"
#include "reply_reader.hpp"
#include "strings.hpp"

namespace qualify::protocol {
namespace {

struct TransportFault {
  Ending ending;
  FaultCode code;
  std::string_view message;
};

constexpr auto transport_faults = std::to_array<TransportFault>({
    {Ending::cancelled, FaultCode::cancelled, "the request was cancelled"},
    {Ending::not_sent, FaultCode::not_sent, "the request could not be sent"},
    {Ending::cannot_connect, FaultCode::cannot_connect, "cannot connect to the server"},
    {Ending::tls_failure, FaultCode::tls_failure, "cannot set up TLS"},
    {Ending::cut, FaultCode::connection_cut, "the connection ended before the reply did"},
    {Ending::not_http, FaultCode::not_http, "the reply is not HTTP"},
    {Ending::first_token_timeout, FaultCode::first_token_timeout, "no first token came in time"},
    {Ending::between_tokens_timeout, FaultCode::between_tokens_timeout, "the stream stalled"},
    {Ending::total_timeout, FaultCode::total_timeout, "the reply did not end in time"},
    {Ending::too_large, FaultCode::too_large, "the reply is too large"},
});

void check_transport(const Exchange& exchange, ChatReply& reply) {
  const auto* fault = std::ranges::find(transport_faults, exchange.ending, &TransportFault::ending);
  if (fault != transport_faults.end()) {
    add_fault(reply, fault->code, "{}{}{}", fault->message, exchange.detail.empty() ? "" : ": ",
              visible(exchange.detail));
  }
}

void take_refusal(const Exchange& exchange, ChatReply& reply) {
  reply.error = error_message(exchange);
  add_fault(reply, FaultCode::http_status, "the server answered with status {}{}{}{}",
            exchange.status, exchange.status / 100 == 3 ? ", and redirects are not followed" : "",
            reply.error.empty() ? "" : ": ", visible(reply.error));
}

// Returns whether the body ends inside an event. An event's time is that of its last read.
bool read_stream(const Exchange& exchange, ReplyReader& reader) {
  SseParser parser;
  std::size_t offset = 0;
  const auto take = [&](const Read& read) {
    const std::size_t end = std::clamp(read.end, offset, exchange.body.size());
    parser.feed(std::string_view(exchange.body).substr(offset, end - offset));
    offset = end;
    while (const std::optional<SseEvent> event = parser.next()) {
      reader.read_event(*event, read.at_us);
    }
  };
  std::ranges::for_each(exchange.reads, take);
  take({.end = exchange.body.size(), .at_us = exchange.elapsed_us});
  return parser.inside_event();
}

void read_body(const ChatRequest& request, const Exchange& exchange, ReplyReader&& reader,
               ChatReply& reply) {
  const bool complete = exchange.ending == Ending::complete;
  const bool streamed = is_event_stream(exchange.content_type, exchange.body);
  if (complete && streamed != request.stream) {
    add_fault(reply, FaultCode::wrong_content_type, "the request asked for {}, and got {}",
              request.stream ? "a stream" : "a whole reply",
              streamed ? "a stream"
                       : fmt::format("a body of type \"{}\"", visible(exchange.content_type, 60)));
  }
  bool inside_event = false;
  if (streamed) {
    inside_event = read_stream(exchange, reader);
  } else if (complete) {
    reader.read_whole(exchange.body);
  }
  // After an error, or without the end of the reply, all that is missing has one known cause.
  if (!complete || reply.has(FaultCode::error_in_reply)) {
    return;
  }
  if (inside_event) {
    add_fault(reply, FaultCode::stream_cut, "the stream ends in the middle of an event");
  } else if (streamed && !reader.terminated()) {
    add_fault(reply, FaultCode::missing_terminator, "the stream ends without {}",
              request.api == Api::chat ? "[DONE]" : "a final event");
  }
  if (streamed || !reply.has(FaultCode::malformed_json)) {
    check_finished(request, reply);
  }
}

}  // namespace

bool ChatReply::has(FaultCode code) const {
  return std::ranges::find(faults, code, &Fault::code) != faults.end();
}

bool ChatReply::has(FaultKind kind) const {
  return std::ranges::any_of(faults,
                             [kind](const Fault& fault) { return kind_of(fault.code) == kind; });
}

std::int64_t ChatReply::output_bytes() const {
  std::int64_t bytes = std::ssize(content) + std::ssize(reasoning);
  for (const ToolCall& call : tool_calls) {
    bytes += std::ssize(call.name) + std::ssize(call.arguments);
  }
  return bytes;
}

Message ChatReply::as_message() const {
  Message message{.role = Role::assistant, .tool_calls = tool_calls};
  if (!content.empty()) {
    message.parts.push_back({.value = content});
  }
  return message;
}

ChatReply parse_reply(const ChatRequest& request, const Exchange& exchange) {
  ChatReply reply;
  reply.timing.e2e_us = exchange.ending != Ending::complete || exchange.reads.empty()
                            ? exchange.elapsed_us
                            : exchange.reads.back().at_us;
  check_transport(exchange, reply);
  if (exchange.status != 200) {
    if (exchange.status != 0 || reply.clean()) {
      take_refusal(exchange, reply);
    }
  } else if (request.api == Api::chat) {
    read_body(request, exchange, ChatReader(reply), reply);
  } else {
    read_body(request, exchange, ResponsesReader(reply), reply);
  }
  check_text(request, reply);
  std::ranges::sort(reply.faults, {}, &Fault::code);
  return reply;
}

std::string error_message(const Exchange& exchange) {
  JsonParser parser;
  const JsonView document = parser.parse(exchange.body);
  const JsonView other = document["message"].otherwise(document["detail"]);
  const std::string_view text = other.is(WireType::string) ? other.string() : exchange.body;
  return error_in(document).value_or(std::string(first_characters(skip_space(text), 500)));
}

std::string_view name_of(FaultCode code) {
  static constexpr auto names = std::to_array<std::string_view>({
      "cancelled",
      "not_sent",
      "cannot_connect",
      "tls_failure",
      "connection_cut",
      "not_http",
      "first_token_timeout",
      "between_tokens_timeout",
      "total_timeout",
      "too_large",
      "http_status",
      "error_in_reply",
      "wrong_content_type",
      "invalid_utf8",
      "malformed_json",
      "malformed_reply",
      "stream_cut",
      "missing_terminator",
      "data_after_end",
      "missing_finish_reason",
      "finish_reason_mismatch",
      "stream_mismatch",
      "tool_call_malformed",
      "tool_arguments_invalid",
      "tool_choice_ignored",
      "stop_ignored",
      "usage_missing",
      "usage_implausible",
      "logprobs_invalid",
      "markup_leak",
      "replacement_character",
      "loop",
      "empty_reply",
      "thinking_exhausted_budget",
  });
  static_assert(names.size() == static_cast<std::size_t>(FaultCode::thinking_exhausted_budget) + 1);
  return names.at(static_cast<std::size_t>(code));
}

FaultKind kind_of(FaultCode code) {
  if (code < FaultCode::http_status) {
    return FaultKind::transport;
  }
  if (code < FaultCode::markup_leak) {
    return FaultKind::protocol;
  }
  return code < FaultCode::thinking_exhausted_budget ? FaultKind::text : FaultKind::budget;
}

}  // namespace qualify::protocol
