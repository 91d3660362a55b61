// The two APIs say the same things in different shapes, so their writers sit side by side.
#include "request_bodies.hpp"

#include <algorithm>
#include <array>

namespace qualify::protocol {
namespace {

JsonObject typed(std::string_view type) {
  return JsonObject().string("type", type);
}

// The chat API nests a value's fields under the name of its type; the Responses API does not.
template <typename AddFields>
std::string tagged(Api api, std::string_view type, AddFields add_fields) {
  JsonObject fields = api == Api::chat ? JsonObject() : typed(type);
  add_fields(fields);
  return api == Api::chat ? typed(type).object(type, fields).text() : fields.text();
}

std::string chat_part(const Part& part) {
  if (part.kind == Part::Kind::text) {
    return typed("text").string("text", part.value).text();
  }
  return tagged(Api::chat, part.kind == Part::Kind::image ? "image_url" : "video_url",
                [&](JsonObject& fields) { fields.string("url", part.value); });
}

std::string responses_part(const Part& part, Role role) {
  if (part.kind == Part::Kind::image) {
    return typed("input_image").string("image_url", part.value).string("detail", "auto").text();
  }
  if (part.kind == Part::Kind::video) {
    return typed("input_video").string("video_url", part.value).text();
  }
  return typed(role == Role::assistant ? "output_text" : "input_text")
      .string("text", part.value)
      .text();
}

std::string message_content(const Message& message, Api api) {
  if (message.parts.empty()) {
    return json_string("");  // not null, on which some chat templates fail
  }
  if (message.parts.size() == 1 && message.parts[0].kind == Part::Kind::text) {
    return json_string(message.parts[0].value);
  }
  return json_array(message.parts, [&](const Part& part) {
    return api == Api::chat ? chat_part(part) : responses_part(part, message.role);
  });
}

JsonObject role_and_content(const Message& message, Api api) {
  return JsonObject()
      .string("role", name_of(message.role))
      .raw("content", message_content(message, api));
}

std::string chat_tool_call(const ToolCall& call) {
  return typed("function")
      .string("id", call.id)
      .object("function",
              JsonObject().string("name", call.name).string("arguments", call.arguments))
      .text();
}

std::string chat_message(const Message& message) {
  JsonObject fields = role_and_content(message, Api::chat);
  if (!message.tool_calls.empty()) {
    fields.raw("tool_calls", json_array(message.tool_calls, chat_tool_call));
  }
  if (message.role == Role::tool) {
    fields.string("tool_call_id", message.tool_call_id);
  }
  return fields.text();
}

std::string responses_input(const std::vector<Message>& messages) {
  std::vector<std::string> items;
  for (const Message& message : messages) {
    if (message.role == Role::tool) {
      items.push_back(typed("function_call_output")
                          .string("call_id", message.tool_call_id)
                          .raw("output", message_content(message, Api::responses))
                          .text());
    } else if (!message.parts.empty() || message.tool_calls.empty()) {
      items.push_back(role_and_content(message, Api::responses).string("type", "message").text());
    }
    for (const ToolCall& call : message.tool_calls) {
      items.push_back(typed("function_call")
                          .string("call_id", call.id)
                          .string("name", call.name)
                          .string("arguments", call.arguments)
                          .text());
    }
  }
  return json_array(items);
}

void add_tools(JsonObject& body, const std::vector<Tool>& tools, Api api) {
  const auto write = [api](const Tool& tool) {
    return tagged(api, "function", [&](JsonObject& fields) {
      fields.string("name", tool.name).string("description", tool.description);
      fields.raw("parameters", tool.parameters.empty() ? R"({"type":"object","properties":{}})"
                                                       : tool.parameters);
    });
  };
  if (!tools.empty()) {
    body.raw("tools", json_array(tools, write));
  }
}

void add_thinking(JsonObject& body, Thinking thinking, Api api, const DialectTraits& traits) {
  if (thinking == Thinking::unset) {
    return;
  }
  const bool on = thinking == Thinking::on;
  const std::string_view effort = on ? "medium" : "none";
  if (traits.thinking == ThinkingSwitch::template_argument) {
    // Templates differ in which name they read, and ignore the other.
    const std::string value = fmt::to_string(on);
    body.object("chat_template_kwargs",
                JsonObject().raw("enable_thinking", value).raw("thinking", value));
  } else if (api == Api::chat) {
    body.string("reasoning_effort", effort);
  } else {
    body.object("reasoning", JsonObject().string("effort", effort));
  }
}

std::string output_format(const ChatRequest& request) {
  if (request.format == Format::json_object) {
    return typed("json_object").text();
  }
  return tagged(request.api, "json_schema", [&](JsonObject& fields) {
    fields.string("name", "answer").raw("strict", "true").raw("schema", request.schema);
  });
}

void add_shared_settings(JsonObject& body, const ChatRequest& request) {
  if (request.tool_choice == ToolChoice::named) {
    body.raw("tool_choice", tagged(request.api, "function", [&](JsonObject& fields) {
               fields.string("name", request.named_tool);
             }));
  } else if (request.tool_choice != ToolChoice::unset) {
    constexpr std::array choices{"", "auto", "none", "required"};
    body.string("tool_choice", choices.at(static_cast<std::size_t>(request.tool_choice)));
  }
  body.optional("parallel_tool_calls", request.parallel_tool_calls)
      .optional("temperature", request.temperature)
      .optional("top_p", request.top_p)
      .raw("stream", fmt::to_string(request.stream));
}

void add_cache_control(JsonObject& body, const ChatRequest& request, const DialectTraits& traits) {
  if (request.cache_salt.empty()) {
    return;
  }
  if (traits.cache_control == CacheControl::salt) {
    // vLLM refuses a salt that has more than 128 characters, or any of these.
    constexpr std::size_t longest_salt = 128;
    std::string salt = request.cache_salt.substr(0, longest_salt);
    std::ranges::replace_if(
        salt, [](char one) { return one == '/' || one == '@' || one == '\\'; }, '-');
    body.string("cache_salt", salt);
  } else if (traits.cache_control == CacheControl::cache_prompt) {
    body.raw("cache_prompt", "false");
  }
}

}  // namespace

JsonObject prompt_fields(const ChatRequest& request, const DialectTraits& traits) {
  JsonObject body;
  body.raw("messages", json_array(request.messages, chat_message));
  add_tools(body, request.tools, Api::chat);
  add_thinking(body, request.thinking, Api::chat, traits);
  return body;
}

std::string chat_body(const ChatRequest& request, const DialectTraits& traits) {
  JsonObject body = prompt_fields(request, traits);
  add_shared_settings(body, request);
  if (request.stream) {
    body.raw("stream_options", R"({"include_usage":true})");
  }
  body.optional("max_tokens", request.max_tokens).optional("seed", request.seed);
  if (!request.stop.empty()) {
    body.raw("stop", json_array(request.stop, json_string));
  }
  if (request.format != Format::text) {
    body.raw("response_format", output_format(request));
  }
  if (request.top_logprobs) {
    body.raw("logprobs", "true").optional("top_logprobs", request.top_logprobs);
  }
  if (request.ignore_eos && traits.ignore_eos) {
    body.raw("ignore_eos", "true");
  }
  add_cache_control(body, request, traits);
  return body.text();
}

std::string responses_body(const ChatRequest& request, const DialectTraits& traits) {
  JsonObject body;
  body.raw("input", responses_input(request.messages));
  add_tools(body, request.tools, Api::responses);
  add_shared_settings(body, request);
  body.optional("max_output_tokens", request.max_tokens).raw("store", "false");
  if (request.format != Format::text) {
    body.object("text", JsonObject().raw("format", output_format(request)));
  }
  // A strict server knows its own extensions on the chat route only.
  if (!traits.rejects_unknown_fields) {
    add_thinking(body, request.thinking, Api::responses, traits);
    add_cache_control(body, request, traits);
  }
  return body.text();
}

}  // namespace qualify::protocol
