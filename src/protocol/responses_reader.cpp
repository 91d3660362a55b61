#include <algorithm>

#include "qualify/base/text.hpp"
#include "reply_reader.hpp"
#include "strings.hpp"

namespace qualify::protocol {
namespace {

// Servers parse the text again for the final event, and may trim or respace it then.
bool same_but_for_space(std::string left, std::string right) {
  const auto space = [](char byte) { return contains(json_space, byte); };
  std::erase_if(left, space);
  std::erase_if(right, space);
  return left == right;
}

bool call_agrees(const ToolCall& streamed, const ToolCall& last) {
  return streamed.name == last.name &&
         (streamed.arguments.empty() || same_but_for_space(streamed.arguments, last.arguments));
}

}  // namespace

void ResponsesReader::take_whole(JsonView document) {
  if (document["output"].is(WireType::absent)) {
    add_fault(reply(), FaultCode::malformed_reply, "the body has no output");
  }
  for (const JsonView item : expect(document["output"], WireType::array)) {
    take_item(item);
  }
  take_status(document);
}

void ResponsesReader::take_event(std::string_view data) {
  const JsonView event = parse_document(data);
  const std::string_view type = event["type"].string();
  if (event.present() && type.empty()) {
    add_fault(reply(), FaultCode::malformed_reply, "a stream event has no type: {}",
              visible(data, 80));
  } else if (type == "response.output_text.delta") {
    add_content(expect(event["delta"], WireType::string).string());
  } else if (type.starts_with("response.reasoning") && type.ends_with(".delta")) {
    add_reasoning(expect(event["delta"], WireType::string).string());
  } else if (type == "response.output_item.added" &&
             event["item"]["type"].string() == "function_call") {
    take_item(event["item"]);
  } else if (type == "response.function_call_arguments.delta") {
    take_arguments_delta(event);
  } else if (is_one_of(type, {"response.completed", "response.incomplete", "response.failed"})) {
    terminated_ = true;
    take_final(event["response"]);
  }
}

void ResponsesReader::take_item(JsonView item) {
  const std::string_view type = expect(item, WireType::object)["type"].string();
  if (type == "message") {
    for (const JsonView part : expect(item["content"], WireType::array)) {
      add_content(expect(part["text"], WireType::string).string());
    }
  } else if (type == "reasoning") {
    const JsonView parts = item["content"].empty() ? item["summary"] : item["content"];
    for (const JsonView part : expect(parts, WireType::array)) {
      add_reasoning(expect(part["text"], WireType::string).string());
    }
  } else if (type == "function_call") {
    call_positions_[std::string(item["id"].string())] = reply().tool_calls.size();
    reply().tool_calls.push_back({.id = std::string(item["call_id"].string()),
                                  .name = std::string(item["name"].string()),
                                  .arguments_type = WireType::absent});
    add_arguments(reply().tool_calls.back(), item["arguments"]);
    note_output();
  }
}

void ResponsesReader::take_arguments_delta(JsonView event) {
  std::vector<ToolCall>& calls = reply().tool_calls;
  if (calls.empty()) {
    add_fault(reply(), FaultCode::tool_call_malformed, "arguments came before their tool call");
    return;
  }
  const auto position = call_positions_.find(event["item_id"].string());
  add_arguments(position == call_positions_.end() ? calls.back() : calls[position->second],
                event["delta"]);
}

// Clients show the deltas, but take their tool calls from the final event, so the two must agree.
void ResponsesReader::take_final(JsonView response) {
  if (!response["output"].empty()) {
    ChatReply last;
    ResponsesReader(last).take_whole(response);
    if (!same_but_for_space(reply().content, last.content)) {
      add_fault(reply(), FaultCode::stream_mismatch,
                R"(the deltas give "{}", but the final event gives "{}")",
                visible(reply().content, 80), visible(last.content, 80));
    } else if (!std::ranges::equal(reply().tool_calls, last.tool_calls, call_agrees)) {
      add_fault(reply(), FaultCode::stream_mismatch,
                "the streamed tool calls are not those of the final event");
    }
    for (const Fault& fault : last.faults) {
      add_fault(reply(), fault.code, "{}", fault.message);
    }
    reply().tool_calls = std::move(last.tool_calls);
  }
  take_status(response);
}

void ResponsesReader::take_status(JsonView response) {
  const std::string_view status = response["status"].string();
  const std::string_view cause = response["incomplete_details"]["reason"].string();
  if (status == "failed" || response["error"].present()) {
    take_error(error_in(response).value_or("the response failed"));
  } else if (status == "completed") {
    reply().finish_reason = reply().tool_calls.empty() ? "stop" : "tool_calls";
  } else if (status == "incomplete") {
    reply().finish_reason = is_one_of(cause, {"", "max_output_tokens"}) ? "length" : cause;
  } else {
    reply().finish_reason = status;
  }
  take_usage(response["usage"], "input_tokens", "output_tokens");
}

}  // namespace qualify::protocol
