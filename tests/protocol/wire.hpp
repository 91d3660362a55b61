// Hand-made requests and replies.
#pragma once

#include <fmt/core.h>
#include <gmock/gmock.h>

#include <string>
#include <string_view>
#include <vector>

#include "qualify/protocol/reply.hpp"

namespace qualify::protocol {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;

inline ChatRequest ask(bool stream = true, std::string prompt = "Hello") {
  return {.messages = {text_message(Role::user, std::move(prompt))}, .stream = stream};
}

inline ChatRequest ask_with_tools(bool stream = true) {
  ChatRequest request = ask(stream);
  request.tools = {{.name = "find"}, {.name = "save"}};
  return request;
}

// Each piece is one read, a millisecond after the one before.
inline Exchange arriving(const std::vector<std::string>& pieces) {
  Exchange exchange{.status = 200, .content_type = "text/event-stream"};
  for (const std::string& piece : pieces) {
    exchange.body += piece;
    exchange.elapsed_us += 1000;
    exchange.reads.push_back({exchange.body.size(), exchange.elapsed_us});
  }
  return exchange;
}

inline Exchange answered(const std::string& body, int status = 200) {
  Exchange exchange = arriving({body});
  exchange.status = status;
  exchange.content_type = "application/json";
  return exchange;
}

inline std::string event(std::string_view data) {
  return fmt::format("data: {}\n\n", data);
}

inline std::string delta(std::string_view members, std::string_view finish = "null") {
  return event(fmt::format(
      R"({{"model":"/srv/m.gguf","choices":[{{"index":0,"delta":{{{}}},"finish_reason":{}}}]}})",
      members, finish));
}

inline std::string says(std::string_view literal) {
  return delta(fmt::format(R"("content":"{}")", literal));
}

inline std::string calls(std::string_view entries) {
  return delta(fmt::format(R"("tool_calls":[{}])", entries));
}

inline constexpr std::string_view usual_usage = R"("prompt_tokens":9,"completion_tokens":40)";

inline std::string ends(std::string_view reason = "stop", std::string_view usage = usual_usage) {
  return delta("", fmt::format("\"{}\"", reason)) +
         event(fmt::format(R"({{"choices":[],"usage":{{{}}}}})", usage)) + event("[DONE]");
}

// The codes of the faults, with a space between them.
inline std::string faults_of(const ChatReply& reply) {
  std::string codes;
  for (const Fault& fault : reply.faults) {
    codes.append(codes.empty() ? "" : " ").append(name_of(fault.code));
  }
  return codes;
}

inline std::string faults_of(const std::string& stream, const ChatRequest& request = ask()) {
  return faults_of(parse_reply(request, arriving({stream})));
}

inline std::string repeated(std::string_view text, int times) {
  std::string result;
  for (int i = 0; i < times; ++i) {
    result += text;
  }
  return result;
}

}  // namespace qualify::protocol
