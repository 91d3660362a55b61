// What tests/engines has captured from vLLM and SGLang.
#include "qualify/base/file.hpp"
#include "qualify/protocol/inquiry.hpp"
#include "qualify/protocol/quirks.hpp"
#include "wire.hpp"

namespace qualify::protocol {
namespace {

class EngineCaptures : public testing::TestWithParam<Dialect> {
 protected:
  static std::string text_of(std::string_view name) {
    return read_file(fmt::format("{}/tests/engines/captured/{}/{}", QUALIFY_SOURCE_DIR,
                                 name_of(GetParam()), name));
  }

  static Exchange page_for(const HttpCall& call) {
    static const std::map<std::string, std::string> names = {{"/models", "models"},
                                                             {"/version", "version"},
                                                             {"/server_info", "version"},
                                                             {"/metrics", "metrics"},
                                                             {"/v1/loads?include=core", "loads"}};
    return answered(text_of(names.at(call.path)));
  }

  static auto find(auto question) {
    return inquire([&](Replies replies) { return question(GetParam(), replies); }, page_for);
  }
};

TEST_P(EngineCaptures, TellWhatTheServerIsAndHolds) {
  EXPECT_EQ(inquire(recognise, page_for), GetParam());
  EXPECT_THAT(find(server_version).value_or(""), testing::ContainsRegex("^[0-9]+\\.[0-9]+"));
  EXPECT_EQ(find([](Dialect one, Replies replies) { return context_limit(one, "", replies); }),
            1024);
  EXPECT_TRUE(find(server_load).value_or(Load{1}).idle());
  const bool is_vllm = GetParam() == Dialect::vllm;
  EXPECT_EQ(find(kv_capacity), is_vllm ? 23'296 : 16'384);
  EXPECT_EQ(find(prompt_limit), is_vllm ? std::nullopt : std::optional(1018));
}

TEST_P(EngineCaptures, HaveRepliesWithNoFaultOrQuirk) {
  const std::vector stream = {arriving({text_of("stream")})};
  const ChatReply streamed = parse_reply(ask(), stream.front());
  const ChatReply whole = parse_reply(ask(false), answered(text_of("chat")));
  EXPECT_TRUE(streamed.clean() && whole.clean());
  EXPECT_EQ(streamed.content, whole.content);
  EXPECT_EQ(whole.usage.value_or(Usage()).completion_tokens, 4);
  EXPECT_EQ(find_quirks(GetParam(), stream).answer, Quirks());
  EXPECT_THAT(error_message(answered(text_of("too_long"), 400)), HasSubstr("1024"));
}

// The sampler's audit allows for both orders.
TEST_P(EngineCaptures, ListTheDrawnTokenFirstOnlyInVllm) {
  const ChatReply reply = parse_reply(ask(false), answered(text_of("hot")));
  ASSERT_FALSE(reply.logprobs.empty());
  for (const TokenLogprobs& position : reply.logprobs) {
    EXPECT_TRUE(GetParam() == Dialect::vllm
                    ? position.top.at(0).logprob == position.chosen.logprob
                    : std::ranges::is_sorted(position.top, std::greater(), &TokenChance::logprob));
  }
}

INSTANTIATE_TEST_SUITE_P(Both, EngineCaptures, testing::Values(Dialect::vllm, Dialect::sglang));

}  // namespace
}  // namespace qualify::protocol
