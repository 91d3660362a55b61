#include "qualify/protocol/tool_observations.hpp"
#include "wire.hpp"

namespace qualify::protocol {
namespace {

TEST(Reply, TimesOutputAndNothingElse) {
  const ChatReply reply = parse_reply(
      ask(),
      arriving({delta(R"("role":"assistant","content":"")"), ": ping\n\n",
                delta(R"("reasoning":"a","reasoning_content":"a")"),
                delta(R"("reasoning_content":"b")"), says(""), says("c") + says("d"), ends()}));
  EXPECT_EQ(faults_of(reply), "");
  EXPECT_EQ(reply.reasoning, "ab");
  EXPECT_EQ(reply.content, "cd");
  EXPECT_EQ(reply.timing, (Timing{3000, 6000, 7000, {1000, 2000, 0}}));
}

TEST(Reply, AssemblesInterleavedCallsAndTimesThem) {
  const ChatReply reply = parse_reply(
      ask_with_tools(),
      arriving({calls(R"({"index":0,"id":"a","function":{"name":"find","arguments":null}})"),
                calls(R"({"index":1,"id":"b","function":{"name":"save","arguments":"{}"}})"),
                calls(R"({"index":0,"id":null,"function":{"name":"","arguments":"{\"q\":"}})"),
                calls(R"({"index":0,"function":{"arguments":"\"007\\r\\n\"}"}})"),
                ends("tool_calls")}));
  EXPECT_EQ(faults_of(reply), "");
  EXPECT_THAT(reply.tool_calls, ElementsAre(ToolCall{"a", "find", R"({"q":"007\r\n"})"},
                                            ToolCall{"b", "save", "{}"}));
  EXPECT_EQ(reply.timing, (Timing{1000, std::nullopt, 5000, {1000, 1000, 1000}}));
  EXPECT_EQ(reply.as_message().tool_calls, reply.tool_calls);
}

TEST(Reply, KeepsTheWireTypeOfArguments) {
  const ChatReply reply = parse_reply(
      ask_with_tools(),
      arriving({calls(R"({"index":0,"id":"a","function":{"name":"find","arguments":{"q":1}}})"),
                ends("tool_calls")}));
  EXPECT_THAT(reply.tool_calls, ElementsAre(ToolCall{"a", "find", "", WireType::object}));
  EXPECT_EQ(faults_of(reply), "tool_arguments_invalid");
}

TEST(Reply, ReadsTheDetailsOfUsageUnderEitherName) {
  for (const std::string reasoning :
       {R"("reasoning_tokens":3)", R"("completion_tokens_details":{"reasoning_tokens":3})"}) {
    const std::string usage = fmt::format(R"({},"prompt_tokens_details":{{"cached_tokens":4}},{})",
                                          usual_usage, reasoning);
    EXPECT_EQ(parse_reply(ask(), arriving({says("a"), ends("stop", usage)})).usage,
              (Usage{9, 40, std::nullopt, 4, 3}));
  }
}

TEST(Reply, ChunksThatOnlyLookAlikeAreParsed) {
  const ChatReply reply = parse_reply(
      ask(), arriving({says("a"), says(R"(b","reasoning":"c)"), says(R"(\n\u00e9)"), ends()}));
  EXPECT_EQ(reply.content, "ab\né");
  EXPECT_EQ(reply.reasoning, "c");
  EXPECT_EQ(parse_reply(ask(), arriving({says(R"(\u0061)"), says(R"(bu0061)")})).content,
            "abu0061");
}

TEST(Reply, NamesEachEndingAndKeepsWhatArrived) {
  Exchange exchange = arriving({says("so far"), "data: {\"cho"});
  for (int ending = 2; ending <= static_cast<int>(Ending::too_large); ++ending) {
    exchange.ending = static_cast<Ending>(ending);
    const ChatReply reply = parse_reply(ask(), exchange);
    ASSERT_EQ(reply.faults.size(), 1) << name_of(exchange.ending);
    EXPECT_TRUE(reply.has(FaultKind::transport));
    EXPECT_THAT(faults_of(reply), testing::EndsWith(std::string(name_of(exchange.ending))));
    EXPECT_EQ(reply.content, "so far");
  }
  exchange.ending = Ending::hung_up;
  EXPECT_TRUE(parse_reply(ask(), exchange).clean());
  EXPECT_EQ(faults_of(parse_reply(ask(), Exchange{})), "http_status");
}

TEST(Reply, FindsTheMessageInEveryShapeOfError) {
  for (const char* body : {R"({"error":{"message":"no"}})", R"({"object":"error","message":"no"})",
                           R"({"error":"no"})", R"({"detail":"no"})", "no"}) {
    const ChatReply reply = parse_reply(ask(), answered(body, 400));
    EXPECT_EQ(reply.error, "no") << body;
    EXPECT_THAT(reply.faults, ElementsAre(Fault{FaultCode::http_status,
                                                "the server answered with status 400: no"}));
  }
}

TEST(Reply, BoundsHostileJson) {
  EXPECT_THAT(parse_reply(ask(false), answered(std::string(100'000, '['))).faults.at(0).message,
              HasSubstr("nested more than 128 deep"));
  const std::string wide = "[" + repeated("0,", 1 << 21) + "0]";
  EXPECT_THAT(parse_reply(ask(false), answered(wide)).faults.at(0).message,
              HasSubstr("more than 2097152 values"));
}

constexpr std::string_view final_call =
    R"({"type":"response.completed","response":{"status":"completed","output":[)"
    R"({"type":"reasoning","summary":[{"text":"hm"}]},)"
    R"({"type":"function_call","call_id":"c","name":"find","arguments":"{\"q\": 1}"}],)"
    R"("usage":{"input_tokens":9,"output_tokens":7}}})";

ChatReply responses_reply(const std::vector<std::string>& pieces) {
  ChatRequest request = ask_with_tools();
  request.api = Api::responses;
  return parse_reply(request, arriving(pieces));
}

TEST(Responses, StreamsReasoningAndCalls) {
  const std::string start =
      event(R"({"type":"response.reasoning_text.delta","delta":"hm"})") +
      event(R"({"type":"response.output_item.added","item":{"type":"function_call","id":"i",)"
            R"("call_id":"c","name":"find","arguments":""}})");
  const auto arguments = [](std::string_view literal) {
    return event(fmt::format(
        R"({{"type":"response.function_call_arguments.delta","item_id":"i","delta":"{}"}})",
        literal));
  };
  const ChatReply reply = responses_reply({start, arguments(R"({\"q\":1})"), event(final_call)});
  EXPECT_EQ(faults_of(reply), "");
  EXPECT_EQ(reply.reasoning, "hm");
  EXPECT_EQ(reply.finish_reason, "tool_calls");
  EXPECT_THAT(reply.tool_calls, ElementsAre(ToolCall{"c", "find", R"({"q": 1})"}));
  EXPECT_EQ(faults_of(responses_reply({start, arguments(R"({\"q\":2})"), event(final_call)})),
            "stream_mismatch");
  EXPECT_EQ(faults_of(responses_reply({event(final_call)})), "stream_mismatch");
}

TEST(Responses, ReadsEachWayToEnd) {
  const std::string text = event(R"({"type":"response.output_text.delta","delta":"a"})");
  EXPECT_THAT(faults_of(responses_reply({text})), HasSubstr("missing_terminator"));
  EXPECT_EQ(responses_reply({text, event(R"({"type":"error","message":"no"})")}).error, "no");
  EXPECT_EQ(responses_reply({event(R"({"type":"response.failed","response":)"
                                   R"({"status":"failed","error":{"message":"no"}}})")})
                .error,
            "no");
  const ChatReply cut = responses_reply(
      {text, event(R"({"type":"response.incomplete","response":{"status":"incomplete",)"
                   R"("incomplete_details":{"reason":"max_output_tokens"},)"
                   R"("usage":{"output_tokens":1,"total_tokens":1}}})")});
  EXPECT_EQ(cut.finish_reason, "length");
  EXPECT_EQ(faults_of(cut), "usage_implausible");
}

Message with_calls(std::vector<ToolCall> entries) {
  return {.role = Role::assistant, .tool_calls = std::move(entries)};
}

TEST(ToolObservations, CutsByCharactersAndKeepsOnlyTheTypeOfOtherArguments) {
  const std::vector messages{with_calls({{"a", repeated("é", 129), repeated("語", 2049)},
                                         {"b", repeated("é", 128), repeated("語", 2048)},
                                         {"c", "find", "12", WireType::number}})};
  const ToolObservations seen = observe_tool_calls(messages);
  ASSERT_EQ(seen.calls.size(), 3);
  EXPECT_FALSE(seen.truncated);
  EXPECT_EQ(seen.calls[0].name, seen.calls[1].name);
  EXPECT_EQ(seen.calls[0].arguments, repeated("語", 2048));
  EXPECT_TRUE(seen.calls[0].name_truncated && seen.calls[0].arguments_truncated);
  EXPECT_FALSE(seen.calls[1].name_truncated || seen.calls[1].arguments_truncated);
  EXPECT_EQ(seen.calls[2].arguments_type, WireType::number);
  EXPECT_EQ(seen.calls[2].arguments, "");
}

TEST(ToolObservations, BoundsWhatItScansAndKeeps) {
  const ToolCall good{"a", "find", "{}"};
  const auto expect = [](const std::vector<Message>& messages, std::size_t kept, bool truncated) {
    const ToolObservations seen = observe_tool_calls(messages);
    EXPECT_EQ(seen.calls.size(), kept);
    EXPECT_EQ(seen.truncated, truncated);
  };
  expect({with_calls(std::vector(4, good))}, 4, false);
  expect({with_calls(std::vector(5, good))}, 4, true);
  std::vector entries(16, ToolCall{.arguments_type = WireType::absent});
  entries.push_back(good);
  expect({with_calls(entries)}, 0, true);
  std::vector messages(4, with_calls({}));
  messages.push_back(with_calls({good}));
  expect(messages, 0, true);
}

}  // namespace
}  // namespace qualify::protocol
