#include <rapidcheck.h>

#include "qualify/base/text.hpp"
#include "qualify/protocol/scrub.hpp"
#include "wire.hpp"

namespace qualify::protocol {
namespace {

std::size_t any_below(std::size_t limit) {
  return *rc::gen::resize(100, rc::gen::inRange<std::size_t>(0, limit));
}

struct Generated {
  std::string body;
  std::string content = "x";
};

Generated healthy_stream() {
  const std::vector<std::pair<std::string, std::string>> tokens{{"a", "a"},
                                                                {" error", " error"},
                                                                {"語", "語"},
                                                                {R"(\"\n)", "\"\n"},
                                                                {R"(\ud83d\ude00)", "😀"}};
  Generated stream{.body = delta(R"("reasoning":"hm")") + says("x")};
  for (std::size_t count = any_below(12); count > 0; --count) {
    const auto& [literal, text] = tokens[any_below(tokens.size())];
    stream.body += says(literal) + (any_below(4) == 0 ? ": ping\n\n" : "");
    stream.content += text;
  }
  stream.body += calls(R"({"index":0,"id":"a","function":{"name":"find","arguments":"{}"}})");
  stream.body += ends("tool_calls");
  return stream;
}

Exchange in_any_pieces(std::string_view body) {
  std::vector<std::string> pieces;
  for (const std::size_t longest = 1 + any_below(300); !body.empty();) {
    body.remove_prefix(pieces.emplace_back(body.substr(0, 1 + any_below(longest))).size());
  }
  return arriving(pieces);
}

TEST(Properties, AnySplitAndLineEndingGiveTheSameReply) {
  EXPECT_TRUE(rc::check([] {
    const Generated stream = healthy_stream();
    const std::string line_end = std::vector{"\n", "\r\n", "\r"}[any_below(3)];
    std::string body;
    for (const char byte : stream.body) {
      body += byte == '\n' ? line_end : std::string{byte};
    }
    const ChatReply whole = parse_reply(ask_with_tools(), arriving({stream.body}));
    ChatReply split = parse_reply(ask_with_tools(), in_any_pieces(body));
    RC_ASSERT(whole.clean() && whole.content == stream.content);
    RC_ASSERT(split.timing.gaps_us.size() == whole.timing.gaps_us.size());
    split.timing = whole.timing;
    RC_ASSERT(split == whole);
  }));
}

TEST(Properties, ScrubbingChangesNoReplyAndNoTime) {
  EXPECT_TRUE(rc::check([] {
    const Exchange exchange = in_any_pieces(healthy_stream().body);
    const Scrubbed result = scrub({.method = Method::post}, exchange, {{"a", "find", "DONE"}, {}});
    RC_ASSERT(!result.withheld);
    RC_ASSERT(parse_reply(ask_with_tools(), result.exchange) ==
              parse_reply(ask_with_tools(), exchange));
  }));
}

TEST(Properties, DamagedBytesGetTheSameVerdictAfterScrubbing) {
  EXPECT_TRUE(rc::check([] {
    std::string body = healthy_stream().body;
    constexpr std::string_view troublemakers = "\"\\{}[]:,\r\n\xff\xc3 0/";
    for (std::size_t count = 1 + any_below(4); count > 0; --count) {
      body[any_below(body.size())] = troublemakers[any_below(troublemakers.size())];
    }
    const Exchange exchange = in_any_pieces(body);
    const Exchange stored = scrub({.method = Method::post}, exchange, {}).exchange;
    const ChatReply reply = parse_reply(ask_with_tools(), exchange);
    RC_ASSERT(stored.reads.back().end == stored.body.size());
    RC_ASSERT(parse_reply(ask_with_tools(), stored).clean() == reply.clean());
    for (const Fault& fault : reply.faults) {
      RC_ASSERT(is_valid_utf8(fault.message) && fault.message.find('\n') == std::string::npos);
    }
  }));
}

}  // namespace
}  // namespace qualify::protocol
