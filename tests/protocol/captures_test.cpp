// Recordings of real servers.
#include <set>

#include "qualify/base/file.hpp"
#include "qualify/protocol/inquiry.hpp"
#include "qualify/protocol/scrub.hpp"
#include "support/shared.hpp"
#include "wire.hpp"

namespace qualify::protocol {
namespace {

constexpr const char* captures = "servers/captures";

std::string capture_file(const std::string& name) {
  return read_file(test::shared_path(captures) / name);
}

// Each chunk of the HTTP framing becomes one read.
Exchange captured(const std::string& name) {
  const std::string raw = capture_file(name + ".response");
  std::size_t at = raw.find("\r\n\r\n") + 4;
  const std::string head = raw.substr(0, at);
  std::vector<std::string> pieces;
  if (head.find("chunked") == std::string::npos) {
    pieces.push_back(raw.substr(at));
  } else {
    while (const std::size_t size = std::stoul(raw.substr(at, 8), nullptr, 16)) {
      at = raw.find('\n', at) + 1;
      pieces.push_back(raw.substr(at, size));
      at += size + 2;
    }
  }
  Exchange exchange = arriving(pieces);
  exchange.status = std::stoi(head.substr(9));
  const std::string type = head.substr(head.find("Content-Type: ") + 14);
  exchange.content_type = type.substr(0, type.find('\r'));
  return exchange;
}

ChatRequest captured_request(const std::string& name) {
  const std::string raw = capture_file(name + ".request");
  const auto has = [&](const char* text) { return raw.find(text) != std::string::npos; };
  ChatRequest request = ask(has(R"("stream": true)"));
  request.api = has("/v1/responses") ? Api::responses : Api::chat;
  request.tools.resize(has("get_weather") ? 1 : 0, {.name = "get_weather"});
  request.tool_choice =
      has(R"("tool_choice": "required")") ? ToolChoice::required : ToolChoice::unset;
  if (has(R"("parallel_tool_calls": false)")) {
    request.parallel_tool_calls = false;
  }
  if (has("_tokens\": ")) {
    request.max_tokens = std::stoi(raw.substr(raw.find("_tokens\": ") + 10));
  }
  return request;
}

ChatReply captured_reply(const std::string& name) {
  return parse_reply(captured_request(name), captured(name));
}

struct Expected {
  const char* name;
  const char* faults;
  const char* finish_reason = "";
  const char* start = "";  // of the content, or else of the error
  std::int64_t prompt_tokens = 0;
};

constexpr Expected chats[] = {
    {"llama-server/bad-json", "http_status", "", "[json.exception"},
    {"llama-server/chat", "", "length", "Vyyyyyyy", 24},
    {"llama-server/chat-cached", "", "length", "Vyyyyyyy", 24},
    {"llama-server/chat-invalid-utf8", "http_status", "", "Failed to parse"},
    {"llama-server/chat-json-schema", "", "stop", "{", 24},
    {"llama-server/chat-logprobs", "", "length", "Vyy", 24},
    {"llama-server/chat-stream-no-usage", "usage_missing", "length", "Vy"},
    {"llama-server/chat-stream-usage", "", "length", "Vyyyyyyy", 24},
    {"llama-server/limit-511", "", "length", "u", 511},
    {"llama-server/limit-512", "http_status", "", "request (512 tokens) exceeds"},
    {"llama-server/limit-512-stream", "http_status", "", "request (512 tokens) exceeds"},
    {"llama-server/missing-api-key", "http_status", "", "Invalid API Key"},
    {"llama-server/missing-messages", "http_status", "", "'messages' is required"},
    {"llama-server/not-found", "http_status", "", "File Not Found"},
    {"llama-server/responses", "", "stop", "Vyyy", 24},
    {"llama-server/responses-stream", "", "stop", "Vyyy", 24},
    {"llama-server/shared-kv-overflow", "http_status", "", "Context size has been exceeded"},
    {"llama-server/shared-kv-overflow-stream", "error_in_reply", "", "Context size has been"},
    {"llama-server/stream-invalid-utf8", "error_in_reply", "", "Failed to parse"},
    {"llama-server/tool-call", "", "tool_calls", "", 282},
    {"llama-server/tool-call-stream", "usage_missing", "tool_calls"},
    {"llama-server/tool-call-two-cut-off", "tool_choice_ignored", "length", "", 282},
    {"llama-server/tool-named-choice-ignored", "", "length", "V*A*AIyu", 282},
    {"llama-server/tool-required-no-call", "", "length", "V*A*AIyu", 282},
    {"llama-server/wrong-model", "", "length", "Vyyyyyyy", 24},
    {"ollama/bad-json", "http_status", "", "unexpected EOF"},
    {"ollama/chat", "", "length", "Vyyyyyyy", 24},
    {"ollama/chat-logprobs", "", "length", "Vy", 24},
    {"ollama/chat-stream-usage", "", "length", "Vyyyyyyy", 24},
    {"ollama/native-over-limit-no-truncate", "http_status", "", "the input length exceeds"},
    {"ollama/over-limit", "", "length", "", 512},
    {"ollama/over-limit-history", "", "length", "", 337},
    {"ollama/repeat-abort", "missing_finish_reason usage_implausible", "", "Vyyy"},
    {"ollama/repeat-abort-stream", "missing_terminator missing_finish_reason usage_missing", "",
     "Vyyy"},
    {"ollama/wrong-model", "http_status", "", "model 'no-such-model' not found"},
};

TEST(Captures, ChatsParseAndScrubToTheSameResult) {
  SKIP_WITHOUT_SHARED(captures);
  for (const Expected& expected : chats) {
    SCOPED_TRACE(expected.name);
    const ChatReply reply = captured_reply(expected.name);
    EXPECT_EQ(faults_of(reply), expected.faults);
    EXPECT_EQ(reply.finish_reason, expected.finish_reason);
    EXPECT_THAT(reply.error.empty() ? reply.content : reply.error,
                testing::StartsWith(expected.start));
    EXPECT_EQ(reply.usage.value_or(Usage{}).prompt_tokens, expected.prompt_tokens);

    const Exchange stored =
        scrub({.method = Method::post}, captured(expected.name), {{"tiny"}, {}}).exchange;
    EXPECT_THAT(stored.body, Not(HasSubstr("tiny")));
    EXPECT_EQ(parse_reply(captured_request(expected.name), stored), reply);
  }
}

TEST(Captures, NoTruncatedChatPasses) {
  SKIP_WITHOUT_SHARED(captures);
  for (const Expected& expected : chats) {
    const ChatRequest request = captured_request(expected.name);
    Exchange exchange = captured(expected.name);
    if (!parse_reply(request, exchange).clean()) {
      continue;
    }
    // A whole body may lose its final line feed and still be whole.
    exchange.body.resize(exchange.body.size() - (exchange.body.ends_with("}\n") ? 1 : 0));
    while (!exchange.body.empty()) {
      exchange.body.pop_back();
      ASSERT_FALSE(parse_reply(request, exchange).clean())
          << expected.name << " at " << exchange.body.size();
    }
  }
}

TEST(Captures, CallsLogprobsAndCachedTokens) {
  SKIP_WITHOUT_SHARED(captures);
  for (const char* name : {"llama-server/tool-call", "llama-server/tool-call-stream"}) {
    EXPECT_EQ(captured_reply(name).tool_calls.at(0).arguments, R"({"city":"Lima"})");
  }
  for (const char* name : {"llama-server/chat-logprobs", "ollama/chat-logprobs"}) {
    const TokenLogprobs first = captured_reply(name).logprobs.at(0);
    EXPECT_NEAR(first.chosen.logprob, -0.2656, 1e-4);
    EXPECT_EQ(first.top.at(1).token, "y");
  }
  EXPECT_EQ(captured_reply("llama-server/chat-cached").usage.value_or(Usage{}).cached_tokens, 23);
}

std::vector<Exchange> replies(const std::vector<std::string>& names) {
  std::vector<Exchange> exchanges;
  std::ranges::transform(names, std::back_inserter(exchanges), captured);
  return exchanges;
}

TEST(Captures, LlamaServerDescribesItself) {
  SKIP_WITHOUT_SHARED(captures);
  constexpr Dialect llama = Dialect::llama_server;
  EXPECT_THAT(served_models(captured("llama-server/models")), ElementsAre("tiny"));
  EXPECT_EQ(recognise(replies({"llama-server/models"})).answer, llama);
  EXPECT_TRUE(captured("llama-server/health").ok());
  EXPECT_EQ(error_message(captured("llama-server/health-loading")), "Loading model");
  const std::vector props{scrub({}, captured("llama-server/props"), {{"tiny"}, {}}).exchange};
  EXPECT_THAT(props[0].body, Not(HasSubstr("tiny")));
  EXPECT_EQ(server_version(llama, props).answer, "b1-3c585b3");
  EXPECT_EQ(context_limit(llama, "tiny", props).answer, 512);
  for (const auto& load : {replies({"llama-server/metrics"}),
                           replies({"llama-server/metrics-disabled", "llama-server/slots"})}) {
    EXPECT_TRUE(server_load(llama, load).answer.value_or(Load{.running = 1}).idle());
  }
  const auto counting = replies({"llama-server/apply-template", "llama-server/tokenize"});
  EXPECT_THAT(count_tokens(llama, ask(), Replies(counting).first(1)).next.value_or(HttpCall{}).body,
              HasSubstr(R"(Hello<|im_end|>\n)"));
  EXPECT_EQ(count_tokens(llama, ask(), counting).answer, 8);
}

TEST(Captures, OllamaDescribesItself) {
  SKIP_WITHOUT_SHARED(captures);
  EXPECT_THAT(served_models(captured("ollama/models")), ElementsAre("tiny:latest"));
  EXPECT_EQ(recognise(replies({"ollama/models"})).next.value_or(HttpCall{}).path, "/");
  EXPECT_EQ(server_version(Dialect::ollama, replies({"ollama/version"})).answer, "0.24.0");
  EXPECT_EQ(context_limit(Dialect::ollama, "tiny", replies({"ollama/ps"})).answer, 512);
  EXPECT_THAT(captured("ollama/show").body, HasSubstr("/blobs/"));
  EXPECT_THAT(scrub({.method = Method::post}, captured("ollama/show"), {}).exchange.body,
              Not(HasSubstr("/blobs/")));
}

}  // namespace
}  // namespace qualify::protocol
