#include "qualify/protocol/dialect.hpp"
#include "wire.hpp"

namespace qualify::protocol {
namespace {

ChatRequest conversation(Api api) {
  return {
      .api = api,
      .messages = {{.parts = {{.value = "See"}, {Part::Kind::image, "data:i"}}},
                   {.role = Role::assistant, .tool_calls = {{"c", "find", "{}"}}},
                   tool_result("c", "7\r\n")},
      .stream = true,
      .tools = {{"find", "Finds", R"({"type":"object"})"}},
      .tool_choice = ToolChoice::named,
      .named_tool = "find",
      .parallel_tool_calls = false,
      .max_tokens = 8,
      .temperature = 0,
      .top_p = 0.95,
      .seed = 3,
      .stop = {"X"},
      .format = Format::json_schema,
      .schema = R"({"z":1,"a":2})",
      .top_logprobs = 2,
      .thinking = Thinking::off,
  };
}

TEST(Request, ChatBody) {
  const HttpCall call = chat_call(conversation(Api::chat), Dialect::openai);
  EXPECT_EQ(call.path, "/chat/completions");
  EXPECT_TRUE(call.stream);
  EXPECT_EQ(
      call.body,
      R"({"messages":[{"role":"user","content":[{"type":"text","text":"See"},)"
      R"({"type":"image_url","image_url":{"url":"data:i"}}]},)"
      R"({"role":"assistant","content":"","tool_calls":[{"type":"function","id":"c",)"
      R"("function":{"name":"find","arguments":"{}"}}]},)"
      R"({"role":"tool","content":"7\r\n","tool_call_id":"c"}],)"
      R"("tools":[{"type":"function","function":{"name":"find","description":"Finds",)"
      R"("parameters":{"type":"object"}}}],"reasoning_effort":"none",)"
      R"("tool_choice":{"type":"function","function":{"name":"find"}},"parallel_tool_calls":false,)"
      R"("temperature":0,"top_p":0.95,"stream":true,"stream_options":{"include_usage":true},)"
      R"("max_tokens":8,"seed":3,"stop":["X"],"response_format":{"type":"json_schema",)"
      R"("json_schema":{"name":"answer","strict":true,"schema":{"z":1,"a":2}}},)"
      R"("logprobs":true,"top_logprobs":2})");
}

TEST(Request, ResponsesBody) {
  const HttpCall call = chat_call(conversation(Api::responses), Dialect::openai);
  EXPECT_EQ(call.path, "/responses");
  EXPECT_EQ(
      call.body,
      R"({"input":[{"role":"user","content":[{"type":"input_text","text":"See"},)"
      R"({"type":"input_image","image_url":"data:i","detail":"auto"}],"type":"message"},)"
      R"({"type":"function_call","call_id":"c","name":"find","arguments":"{}"},)"
      R"({"type":"function_call_output","call_id":"c","output":"7\r\n"}],)"
      R"("tools":[{"type":"function","name":"find","description":"Finds",)"
      R"("parameters":{"type":"object"}}],"tool_choice":{"type":"function","name":"find"},)"
      R"("parallel_tool_calls":false,"temperature":0,"top_p":0.95,"stream":true,)"
      R"("max_output_tokens":8,"store":false,"text":{"format":{"type":"json_schema",)"
      R"("name":"answer","strict":true,"schema":{"z":1,"a":2}}},"reasoning":{"effort":"none"}})");
}

TEST(Request, UsesOnlyTheControlsThatADialectHas) {
  ChatRequest request = ask(false);
  request.thinking = Thinking::on;
  request.ignore_eos = true;
  request.cache_salt = "s";
  const auto fields = [&](Dialect dialect) {
    const std::string body = chat_call(request, dialect).body;
    return body.substr(body.find("],") + 2);
  };
  const std::string switched =
      R"("chat_template_kwargs":{"enable_thinking":true,"thinking":true},"stream":false,)";
  EXPECT_EQ(fields(Dialect::vllm), switched + R"("ignore_eos":true,"cache_salt":"s"})");
  EXPECT_EQ(fields(Dialect::llama_server), switched + R"("ignore_eos":true,"cache_prompt":false})");
  EXPECT_EQ(fields(Dialect::ollama), R"("reasoning_effort":"medium","stream":false})");
  request.api = Api::responses;
  EXPECT_EQ(fields(Dialect::tensorrt_llm), R"("stream":false,"store":false})");
}

TEST(Request, AProfileAddsFieldsButOverridesNone) {
  EXPECT_EQ(body_to_send(R"({"z":0.10,"k":{"b":"\n"}})", "m", R"({"z":2,"k":{"a":1},"y":[null]})"),
            R"({"z":0.10,"k":{"b":"\n","a":1},"y":[null],"model":"m"})");
  EXPECT_EQ(body_to_send("{}", ""), "{}");
  EXPECT_EQ(body_to_send("", "m"), "");
  EXPECT_THROW(body_to_send("{}", "m", "[]"), JsonError);
}

}  // namespace
}  // namespace qualify::protocol
