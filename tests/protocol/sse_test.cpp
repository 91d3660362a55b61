#include "qualify/protocol/sse.hpp"

#include "qualify/base/text.hpp"
#include "wire.hpp"

namespace qualify::protocol {
namespace {

// Each event as "type|data", then "cut" if the body ends inside one.
std::vector<std::string> events_in(std::string_view body, std::size_t piece_size) {
  SseParser parser;
  std::vector<std::string> events;
  for (std::size_t at = 0; at < body.size(); at += piece_size) {
    std::string piece(body.substr(at, piece_size));
    parser.feed(piece);
    while (const std::optional<SseEvent> next = parser.next()) {
      events.push_back(fmt::format("{}|{}", next->type, next->data));
    }
    piece.assign(piece.size(), '#');  // the parser must have kept what it still needs
  }
  if (parser.inside_event()) {
    events.emplace_back("cut");
  }
  return events;
}

void expect_events(std::string_view body, const std::vector<std::string>& expected) {
  for (std::size_t size = 1; size <= body.size(); ++size) {
    ASSERT_EQ(events_in(body, size), expected) << visible(body) << " in pieces of " << size;
  }
}

TEST(Sse, FollowsTheStandardInPiecesOfEverySize) {
  expect_events("data: a\n\ndata: b\r\n\r\ndata: c\r\r", {"|a", "|b", "|c"});
  expect_events("data:a\ndata:  b\ndata\n\n", {"|a\n b\n"});
  expect_events("data: a\u2028b: c\n\n", {"|a\u2028b: c"});
  expect_events("\uFEFFdata: a\n\n\uFEFFdata: b\n\n", {"|a"});
  expect_events(": ping\n\nData: a\nid: 1\nretry: 5\n\n: end", {});
  expect_events("event: x\n\ndata: a\n\nevent: y\ndata: b\n\ndata\n\n", {"|a", "y|b", "|"});
  expect_events("data: a\n\ndata: b\n", {"|a", "cut"});
  expect_events("data: a\n\nda", {"|a", "cut"});
  expect_events("data: a\nerror: e\n\n", {"error|e", "|a"});
}

TEST(Sse, TellsOutputFromOtherEvents) {
  for (const char* data :
       {R"({"delta":{"content":"a"}})", R"({"delta" : {"reasoning" : " "}})",
        R"({"tool_calls":[{"function":{"arguments":"\""}}]})", R"({"function":{"name":"f"}})",
        R"({"type":"response.output_text.delta","delta":"a"})"}) {
    EXPECT_TRUE(carries_output(data)) << data;
  }
  for (const char* data :
       {R"({"delta":{"role":"assistant","content":""}})", R"({"delta":{"content":null}})", "[DONE]",
        R"({"function":{"name":"","arguments":""}})", R"({"model":"\"content\":\"a"})",
        R"({"type":"response.created","response":{"tools":[{"name":"f"}]}})", ":"}) {
    EXPECT_FALSE(carries_output(data)) << data;
  }
}

TEST(Text, KnowsUtf8) {
  EXPECT_TRUE(is_valid_utf8("plain text, then é語😀"));
  for (const std::string bad :
       {"\x80", "\xC0\xAF", "\xE2\x82", "\xED\xA0\x80", "\xF4\x90\x80\x80", "\xFF"}) {
    EXPECT_FALSE(is_valid_utf8("plain text, then " + bad)) << visible(bad);
    EXPECT_TRUE(is_valid_utf8(to_valid_utf8(bad)));
  }
}

TEST(Text, VisibleHidesNothingAndKeepsToItsLimit) {
  EXPECT_EQ(visible("é語😀 ok"), "é語😀 ok");
  EXPECT_EQ(visible("a\r\n\t\\n"), R"(a\r\n\t\\n)");
  EXPECT_EQ(visible("\x1b[2J\u009b\u202e\u202c\u200b\u00a0\U000e0041"),
            R"(\u{001b}[2J\u{009b}\u{202e}\u{202c}\u{200b}\u{00a0}\u{e0041})");
  EXPECT_EQ(visible(std::string_view("\0\xff\xe2\x82", 4)), R"(\u{0000}\xff\xe2\x82)");
  EXPECT_EQ(visible("語語語", 3), "語語語");
  EXPECT_EQ(visible("語語\n", 3), "語語…");
}

}  // namespace
}  // namespace qualify::protocol
