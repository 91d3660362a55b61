#include <fmt/core.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "qualify/base/text.hpp"
#include "qualify/protocol/dialect.hpp"
#include "qualify/protocol/reply.hpp"
#include "qualify/protocol/scrub.hpp"
#include "qualify/protocol/tool_observations.hpp"
#include "targets.hpp"

namespace qualify::fuzz {
namespace {

using protocol::ChatReply;
using protocol::ChatRequest;
using protocol::Exchange;

Exchange received(std::string_view body, std::size_t piece) {
  Exchange exchange{.status = 200, .content_type = "text/event-stream", .body = std::string(body)};
  for (std::size_t end = 0; end < body.size();) {
    end = std::min(end + piece, body.size());
    exchange.reads.push_back({end, 0});
  }
  return exchange;
}

ChatRequest streamed_request(protocol::Api api) {
  return {.api = api,
          .messages = {protocol::text_message(protocol::Role::user, "Hi")},
          .stream = true,
          .tools = {{"add", "Adds.", R"({"type":"object"})"}},
          .max_tokens = 100};
}

ChatReply checked_reply(const ChatRequest& request, std::string_view body) {
  const Exchange whole = received(body, body.size());
  ChatReply reply = parse_reply(request, whole);
  require(parse_reply(request, received(body, 1 + body.size() % 13)) == reply,
          "a reply reads the same however the network cut it");
  for (const protocol::Fault& fault : reply.faults) {
    require(is_valid_utf8(fault.message) &&
                std::ranges::none_of(fault.message, [](unsigned char byte) { return byte < ' '; }),
            "a fault's message is one line, and safe for a terminal");
  }

  const Exchange stored =
      scrub({.method = protocol::Method::post}, whole, {.strings = {"gpu-box"}}).exchange;
  require(parse_json(Json(stored).dump()).get<Exchange>() == stored, "an exchange is stored whole");
  const ChatReply scrubbed = parse_reply(request, stored);
  require(scrubbed.clean() == reply.clean(), "scrubbing neither mends nor breaks a reply");
  require(!reply.clean() || scrubbed == reply, "scrubbing leaves a sound reply as it was");
  return reply;
}

}  // namespace

void event_stream(std::string_view input) {
  checked_reply(streamed_request(protocol::Api::chat), input);
  checked_reply(streamed_request(protocol::Api::responses), input);
}

// Each line is the list of tool calls in one chunk of a stream that is otherwise sound.
void tool_calls(std::string_view input) {
  std::string body;
  for (const std::string& line : split_at('\n', input)) {
    body +=
        fmt::format(R"(data: {{"choices":[{{"delta":{{"tool_calls":[{}]}}}}]}}{})", line, "\n\n");
  }
  body += R"(data: {"choices":[{"delta":{},"finish_reason":"tool_calls"}],)"
          R"("usage":{"prompt_tokens":9,"completion_tokens":90}})"
          "\n\ndata: [DONE]\n\n";
  ChatRequest request = streamed_request(protocol::Api::chat);
  const ChatReply reply = checked_reply(request, body);

  request.messages.push_back(reply.as_message());
  const std::string next_turn = chat_call(request, protocol::Dialect::openai).body;
  require(parse_json(next_turn).at("messages").size() == 2,
          "a model's calls stay inside their own message");
  require(
      parse_json(as_json_text(protocol::observe_tool_calls(request.messages))).at("calls").size() <=
          reply.tool_calls.size(),
      "no call is shown that was not made");
}

}  // namespace qualify::fuzz
