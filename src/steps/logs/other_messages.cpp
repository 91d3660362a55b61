// Conversations that are not written as the chat API has them.
#include <map>

#include "log_formats.hpp"
#include "qualify/protocol/json_text.hpp"

namespace qualify::steps {
namespace {

using protocol::json_array;
using protocol::json_text;
using protocol::JsonObject;
using protocol::WireType;

std::string as_text(JsonView value) {
  return value.is(WireType::string) || !value.present() ? std::string(value.string())
                                                        : json_text(value);
}

std::string call_text(std::string_view id, JsonView name, JsonView arguments) {
  const std::string given = arguments.present() ? as_text(arguments) : "{}";
  return JsonObject()
      .string("id", id)
      .string("type", "function")
      .object("function", JsonObject().string("name", name.string()).string("arguments", given))
      .text();
}

std::string result_text(std::string_view id, JsonView result) {
  return JsonObject()
      .string("role", "tool")
      .string("tool_call_id", id)
      .string("content", as_text(result))
      .text();
}

std::string with_json_types(JsonView value) {
  static const std::map<std::string_view, std::string_view> types = {
      {"dict", "object"}, {"float", "number"}, {"tuple", "array"}};
  if (value.is(WireType::array)) {
    return json_array(value, with_json_types);
  }
  if (!value.is(WireType::object)) {
    return json_text(value);
  }
  JsonObject object;
  for (const JsonView member : value) {
    if (member.key() == "type" && types.contains(member.string())) {
      object.string("type", types.at(member.string()));
    } else if (member.key() != "type" || member.string() != "any") {
      object.raw(member.key(), with_json_types(member));
    }
  }
  return object.text();
}

// OTLP wraps each value in a table that names its type.
std::string unwrapped(JsonView value) {
  const JsonView inner = value.empty() ? JsonView() : *value.begin();
  if (inner.key() == "arrayValue") {
    return json_array(inner["values"], unwrapped);
  }
  if (inner.key() == "kvlistValue") {
    JsonObject object;
    for (const JsonView entry : inner["values"]) {
      object.raw(entry["key"].string(), unwrapped(entry["value"]));
    }
    return object.text();
  }
  if (inner.key() == "intValue" && parse_integer<std::int64_t>(inner.string())) {
    return std::string(inner.string());
  }
  return inner.present() ? json_text(inner) : "null";
}

// Nothing for a part that the chat API cannot send, such as a file on a provider's side.
std::optional<std::string> content_part(JsonView part) {
  const std::string_view type = part["type"].string();
  const std::string_view modality = part["modality"].string();
  if (type == "text") {
    return JsonObject().string("type", "text").string("text", part["content"].string()).text();
  }
  if (!is_listed(type, "uri blob") || !is_listed(modality, "image video")) {
    return std::nullopt;
  }
  const std::string name = fmt::format("{}_url", modality);
  const std::string url =
      type == "uri"
          ? as_text(part["uri"])
          : fmt::format("data:{};base64,{}", part["mime_type"].string(), part["content"].string());
  return JsonObject().string("type", name).object(name, JsonObject().string("url", url)).text();
}

bool add_message(std::string_view role, JsonView parts, std::vector<std::string>& messages) {
  std::vector<std::string> contents;
  std::vector<std::string> calls;
  JsonView last_text;
  for (const JsonView part : parts) {
    const std::string_view type = part["type"].string();
    if (type == "tool_call") {
      calls.push_back(call_text(part["id"].string(), part["name"], part["arguments"]));
    } else if (type == "tool_call_response") {
      messages.push_back(
          result_text(part["id"].string(), part["response"].otherwise(part["result"])));
    } else if (const std::optional<std::string> content = content_part(part)) {
      contents.push_back(*content);
      last_text = type == "text" ? part["content"] : JsonView();
    } else if (type != "reasoning") {
      return false;
    }
  }
  JsonObject message;
  message.string("role", role);
  if (contents.size() == 1 && last_text.present()) {
    message.string("content", last_text.string());
  } else {
    message.raw("content", contents.empty() ? "null" : json_array(contents));
  }
  if (!calls.empty()) {
    message.raw("tool_calls", json_array(calls));
  }
  if (!contents.empty() || !calls.empty()) {
    messages.push_back(message.text());
  }
  return true;
}

// The conventions' earlier form, which OpenLLMetry wrote: one attribute for each member.
void add_numbered_messages(JsonView attributes, std::vector<std::string>& messages) {
  for (int number = 0;; ++number) {
    const auto attribute = [&](const std::string& name) {
      return attributes[fmt::format("gen_ai.prompt.{}.{}", number, name)];
    };
    if (!attribute("role").present()) {
      return;
    }
    JsonObject message;
    message.string("role", attribute("role").string());
    message.string("content", as_text(attribute("content")));
    std::vector<std::string> calls;
    const auto of_call = [&](const char* name) {
      return attribute(fmt::format("tool_calls.{}.{}", calls.size(), name));
    };
    while (of_call("name").present()) {
      calls.push_back(call_text(of_call("id").string(), of_call("name"), of_call("arguments")));
    }
    if (!calls.empty()) {
      message.raw("tool_calls", json_array(calls));
    }
    if (attribute("tool_call_id").present()) {
      message.string("tool_call_id", attribute("tool_call_id").string());
    }
    messages.push_back(message.text());
  }
}

void add_numbered_tools(JsonView attributes, PathFollower& json, JsonObject& body) {
  std::vector<std::string> tools;
  const auto attribute = [&](const char* name) {
    return attributes[fmt::format("llm.request.functions.{}.{}", tools.size(), name)];
  };
  while (attribute("name").present()) {
    JsonObject tool;
    for (const char* name : {"name", "description", "parameters"}) {
      if (attribute(name).present()) {
        tool.raw(name, json_text(json.opened(attribute(name))));
      }
    }
    tools.push_back(tool.text());
  }
  if (!tools.empty()) {
    body.raw("tools", tools_text(json.parse(json_array(tools))));
  }
}

void add_span_settings(JsonView attributes, PathFollower& json, JsonObject& body) {
  if (const JsonView tools = json.opened(attributes["gen_ai.tool.definitions"]); !tools.empty()) {
    body.raw("tools", tools_text(tools));
  } else {
    add_numbered_tools(attributes, json, body);
  }
  if (attributes["llm.is_streaming"].is_true() && !attributes["gen_ai.request.stream"].present()) {
    body.raw("stream", "true");
  }
  for (const std::string& name :
       words_of("max_tokens temperature top_p top_k seed frequency_penalty presence_penalty stream "
                "stop_sequences choice.count")) {
    if (const JsonView value = attributes["gen_ai.request." + name]; value.present()) {
      body.raw(name == "choice.count" ? "n" : name.substr(0, name.find("_sequences")),
               name == "top_k" && value.count() ? std::to_string(*value.count())
                                                : json_text(json.opened(value)));
    }
  }
  if (attributes["gen_ai.output.type"].string() == "json") {
    body.raw("response_format", R"({"type":"json_object"})");
  }
}

}  // namespace

std::string tools_text(JsonView tools) {
  return json_array(tools, [](JsonView tool) {
    if (tool["function"].present()) {
      return with_json_types(tool);
    }
    JsonObject function;
    for (const char* name : {"name", "description", "parameters", "strict"}) {
      if (tool[name].present()) {
        function.raw(name, with_json_types(tool[name]));
      }
    }
    return JsonObject().string("type", "function").object("function", function).text();
  });
}

std::string from_sharegpt(JsonView row, JsonView turns, PathFollower& json) {
  std::vector<std::string> messages;
  const auto add = [&](std::string_view role, JsonView text) {
    messages.push_back(JsonObject().string("role", role).string("content", as_text(text)).text());
  };
  if (!row["system"].string().empty()) {
    add("system", row["system"]);
  }
  std::string call_id;
  for (const JsonView turn : turns) {
    const std::string_view from = turn["from"].string();
    if (from == "function_call") {
      const JsonView given = json.opened(turn["value"]);
      std::vector<std::string> calls;
      for (const JsonView call :
           given.is(WireType::array) ? mapped(given, std::identity()) : std::vector{given}) {
        call_id = fmt::format("call{:03}{:02}", messages.size(), calls.size());
        calls.push_back(call_text(call_id, call["name"], call["arguments"]));
      }
      messages.push_back(
          JsonObject().string("role", "assistant").raw("tool_calls", json_array(calls)).text());
    } else if (is_listed(from, "observation tool") && !call_id.empty()) {
      messages.push_back(result_text(call_id, turn["value"]));
    } else if (is_listed(from, "human user observation tool")) {
      add("user", turn["value"]);
    } else {
      add(from == "system" ? "system" : "assistant", turn["value"]);
    }
  }
  JsonObject body;
  body.raw("messages", json_array(messages));
  if (const JsonView tools = json.opened(row["tools"]); !tools.empty()) {
    body.raw("tools", tools_text(tools));
  }
  return body.text();
}

std::string from_span(JsonView span, PathFollower& json) {
  JsonView attributes = json.opened(span["attributes"]);
  if (attributes.is(WireType::array)) {
    JsonObject plain;
    for (const JsonView entry : attributes) {
      plain.raw(entry["key"].string(), unwrapped(entry["value"]));
    }
    attributes = json.parse(plain.text());
  }
  // An agent's span repeats the messages of the model's.
  const std::string_view operation = attributes["gen_ai.operation.name"].string();
  if (!operation.empty() && !is_listed(operation, "chat generate_content")) {
    return "";
  }
  std::vector<std::string> messages;
  bool is_whole =
      add_message("system", json.opened(attributes["gen_ai.system_instructions"]), messages);
  const std::size_t instructions = messages.size();
  for (const JsonView message : json.opened(attributes["gen_ai.input.messages"])) {
    if (message["parts"].present()) {
      is_whole = add_message(message["role"].string(), message["parts"], messages) && is_whole;
    } else {
      messages.push_back(json_text(message));
    }
  }
  if (messages.size() == instructions) {
    add_numbered_messages(attributes, messages);
  }
  JsonObject body;
  body.raw("messages", json_array(messages));
  add_span_settings(attributes, json, body);
  return is_whole && messages.size() > instructions ? body.text() : "";
}

}  // namespace qualify::steps
