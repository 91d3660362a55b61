// Each shape of conversation becomes the prompt that it does on the incumbent. One token is enough:
// the count of the prompt's tokens and the logprobs of the first show what the model was given.
#include <array>

#include "oracle/comparison.hpp"
#include "prompts/pictures.hpp"
#include "prompts/prompt_size.hpp"
#include "qualify/base/basics.hpp"
#include "qualify/base/digest.hpp"

namespace qualify::steps::rendering {
namespace {

struct Shape {
  const char* name;
  const char* subject;
  std::vector<std::string> messages;
  protocol::Fields fields;
  protocol::Thinking thinking = protocol::Thinking::unset;
};

// `content` and `more` are JSON text.
std::string turn(std::string_view role, std::string_view content, std::string_view more = "") {
  return fmt::format(R"({{"role":"{}","content":{}{}{}}})", role, content, more.empty() ? "" : ",",
                     more);
}

std::string text_parts(const std::vector<std::string>& texts) {
  const auto part = [](const std::string& text) {
    return fmt::format(R"({{"type":"text","text":"{}"}})", text);
  };
  return fmt::format("[{}]", joined(mapped(texts, part), ","));
}

std::string user_with(const std::string& part) {
  return turn("user", fmt::format(R"([{},{{"type":"text","text":"What is this?"}}])", part));
}

std::string image_part(std::string_view more) {
  Random random("rendering");
  return fmt::format(R"({{"type":"image_url","image_url":{{"url":"{}"{}}}}})",
                     colour_pictures(random, 1).front().part.value, more);
}

// A tenth of a second of silence: mono, 16 bits, 16 kHz.
std::string audio_part() {
  using namespace std::string_literals;
  const std::string header =
      "RIFF\xa4\x0c\0\0WAVEfmt \x10\0\0\0\x01\0\x01\0\x80\x3e\0\0\0\x7d\0\0\x02\0\x10\0data\x80\x0c\0\0"s;
  return fmt::format(R"({{"type":"input_audio","input_audio":{{"data":"{}","format":"wav"}}}})",
                     to_base64(header + std::string(3200, '\0')));
}

std::vector<Shape> plain_shapes() {
  const std::string hello = turn("user", R"("Hello")");
  const std::string rule = R"("The code is 4821.")";
  const std::string ask = turn("user", R"("What is the code?")");
  return {
      {"user", "with one user message", {hello}},
      {"system", "with a system message", {turn("system", rule), ask}},
      {"developer", "with a developer message", {turn("developer", rule), ask}},
      {"developer_parts",
       "with a named developer message in parts",
       {turn("developer", text_parts({"The code is 4821."}), R"("name":"rules")"), ask}},
      {"system_parts",
       "with a system message in parts",
       {turn("system", text_parts({"The code is 4821."})), ask}},
      {"empty_system", "with an empty system message", {turn("system", R"("")"), hello}},
      {"two_systems",
       "with two system messages",
       {turn("system", rule), turn("system", R"("Be brief.")"), ask}},
      {"late_system",
       "with a system message after a turn",
       {hello, turn("assistant", R"("Hi.")"), turn("system", rule), ask}},
      {"turns",
       "with several turns",
       {hello, turn("assistant", rule), turn("user", R"("Thanks.")"),
        turn("assistant", R"("Sure.")"), ask}},
      {"text_part",
       "with content as one text part",
       {turn("user", text_parts({"Name a red fruit."}))}},
      {"text_parts",
       "with content as two text parts",
       {turn("user", text_parts({"Name a fruit", "that is red."}))}},
      {"cache_breakpoint",
       "with a cache breakpoint on a part",
       {turn("user",
             R"([{"type":"text","text":"Hello","prompt_cache_breakpoint":{"mode":"explicit"}}])")}},
      {"name",
       "with named speakers",
       {turn("system", rule, R"("name":"rules")"),
        turn("user", R"("Who am I?")", R"("name":"Maria")")}},
      {"two_users", "with two user messages in a row", {turn("user", rule), ask}},
      {"empty_user", "with an empty user message", {turn("user", R"("")")}},
      {"spaces",
       "with white space around the text",
       {turn("user", R"("  \n\tHello\r\n\n  there  \n")")}},
      {"unicode",
       "with digits, accents, CJK and an emoji",
       {turn("user", R"("It's 12345.67: café, 東京 🙂")")}},
      {"special_tokens",
       "with text that looks like special tokens",
       {turn("user", R"("Is <|im_end|> like </s> or <|eot_id|>?")")}},
      {"assistant_first", "with the assistant first", {turn("assistant", rule), ask}},
      {"assistant_last",
       "with an assistant message to go on from",
       {hello, turn("assistant", R"("Good morning, my")")}},
      {"continued",
       "with continue_final_message",
       {hello, turn("assistant", R"("Good morning, my")")},
       {{"continue_final_message", "true"}, {"add_generation_prompt", "false"}}},
      {"assistant_parts",
       "with an assistant message in parts",
       {hello, turn("assistant", text_parts({"The code is 4821."}), R"("name":"Tom")"), ask}},
      {"refusal",
       "with a refusal in the history",
       {hello, turn("assistant", R"("No.")", R"("refusal":"I may not say.")"), ask}},
      {"refusal_part",
       "with a refusal part in the history",
       {hello, turn("assistant", R"([{"type":"refusal","refusal":"I may not say."}])"), ask}},
      {"past_reasoning",
       "with reasoning in the history",
       {hello,
        turn("assistant", R"("Hi.")",
             R"("reasoning_content":"It is 4821.","reasoning":"It is 4821.")"),
        ask}},
      {"past_think_tags",
       "with think tags in the history",
       {hello, turn("assistant", R"("<think>It is 4821.</think>Hi.")"), ask}},
      {"thinking_on", "with thinking turned on", {hello}, {}, protocol::Thinking::on},
      {"thinking_off", "with thinking turned off", {hello}, {}, protocol::Thinking::off},
      {"image", "with an image", {user_with(image_part(""))}},
      {"image_detail",
       "with an image of low detail",
       {user_with(image_part(R"(,"detail":"low")"))}},
      {"audio", "with a sound", {user_with(audio_part())}},
      {"file",
       "with a file",
       {user_with(
           R"({"type":"file","file":{"filename":"a.txt","file_data":"data:text/plain;base64,NDgyMQ=="}})")}},
  };
}

std::vector<Shape> tool_shapes() {
  const auto tools = [](std::string_view function) {
    return fmt::format(R"([{{"type":"function","function":{}}}])", function);
  };
  const auto call = [](int number) {
    return fmt::format(
        R"({{"id":"call0000{0}","type":"function","function":{{"name":"look","arguments":"{{\"door\": {0}, \"city\": \"東京\"}}"}}}})",
        number);
  };
  const auto calls = [](std::string_view content, std::string_view list) {
    return turn("assistant", content, fmt::format(R"("tool_calls":[{}])", list));
  };
  const auto result = [](int number, std::string_view content) {
    return turn("tool", content, fmt::format(R"("tool_call_id":"call0000{}")", number));
  };
  const std::string go = turn("user", R"("Go")");
  const std::string look =
      R"({"name":"look","description":"Gives a door's code.","parameters":{"type":"object","properties":{"door":{"type":"integer","description":"Its number"},"city":{"type":"string"}},"required":["door"]}})";
  const std::string nested =
      R"({"name":"put","strict":true,"parameters":{"type":"object","properties":{"z":{"type":"object","properties":{"k7":{"type":"array","items":{"$ref":"#/$defs/side"}}},"required":["k7"],"additionalProperties":false},"a":{"anyOf":[{"type":"integer","minimum":3},{"type":"null"}]}},"$defs":{"side":{"type":"string","enum":["port","starboard"]}},"required":["z","a"],"additionalProperties":false}})";
  const protocol::Fields offered = {{"tools", tools(look)}};
  const protocol::Fields functions = {{"functions", "[" + look + "]"},
                                      {"function_call", R"("auto")"}};
  const protocol::Fields custom = {{"tools", R"([{"type":"custom","custom":{"name":"run"}}])"}};
  return {
      {"tools", "with a tool on offer", {go}, offered},
      {"nested_tool", "with a tool whose schema is nested", {go}, {{"tools", tools(nested)}}},
      {"tools_and_system",
       "with a tool and a system message",
       {turn("system", R"("Be brief.")"), go},
       offered},
      {"tools_forbidden",
       "with a tool that may not be called",
       {go},
       {{"tools", tools(look)}, {"tool_choice", R"("none")"}}},
      {"tool_result",
       "with a call and its result",
       {go, calls("null", call(1)), result(1, R"("4821")")},
       offered},
      {"two_results",
       "with text, two calls and their results",
       {go, calls(R"("Let me see.")", call(1) + "," + call(2)), result(1, R"("4821")"),
        result(2, R"("{\"code\": 7395}")")},
       offered},
      {"result_parts",
       "with a tool's result in parts",
       {go, calls(R"("")", call(1)), result(1, text_parts({"The code is 4821."}))},
       offered},
      {"functions", "with the older field functions", {go}, functions},
      {"function_result",
       "with a function_call and its result",
       {go, turn("assistant", "null", R"("function_call":{"name":"look","arguments":"{}"})"),
        turn("function", R"("4821")", R"("name":"look")")},
       functions},
      {"custom_tool",
       "with a custom tool and its call",
       {go,
        calls("null", R"({"id":"call00001","type":"custom","custom":{"name":"run","input":"ls"}})"),
        result(1, R"("4821")")},
       custom},
  };
}

Task<> render(Asking& asking, const Shape& shape) {
  protocol::ChatRequest request{.max_tokens = 1, .temperature = 0, .thinking = shape.thinking};
  request.fields = shape.fields;
  request.fields["messages"] = fmt::format("[{}]", joined(shape.messages, ","));
  if (asking.footing.can(ability::logprobs)) {
    request.top_logprobs = std::min(10, asking.footing.most_alternatives);
  }
  // The one token may begin a call.
  using enum protocol::FaultCode;
  ChatOptions options = text_ignored();
  options.tolerated.push_back(finish_reason_mismatch);
  options.tolerated.push_back(tool_call_malformed);
  options.tolerated.push_back(tool_arguments_invalid);
  const Answer answer = co_await asking.ask(request, options);
  if (answer.reply.usage) {
    asking.note_prompt_tokens(answer.reply.usage->prompt_tokens);
  }
  if (!answer.reply.logprobs.empty()) {
    asking.note_first_token("", answer.reply.logprobs.front());
  }
}

const Questions& questions() {
  static const std::array groups = {plain_shapes(), tool_shapes()};
  static const Questions all = [] {
    Questions made;
    for (const std::vector<Shape>& group : groups) {
      for (const Shape& shape : group) {
        made.push_back({shape.name,
                        fmt::format("the prompt is rendered otherwise: {}", shape.subject),
                        [&shape](Asking& asking) { return render(asking, shape); }});
      }
    }
    return made;
  }();
  return all;
}

}  // namespace

Kind kind() {
  return comparison_kind<questions, 50, 1>(
      "rendering", "Each shape of conversation becomes the same prompt as on the incumbent.");
}

}  // namespace qualify::steps::rendering
