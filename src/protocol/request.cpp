#include "qualify/protocol/request.hpp"

#include <array>

#include "qualify/protocol/json_text.hpp"
#include "qualify/protocol/json_view.hpp"
#include "request_bodies.hpp"

namespace qualify::protocol {
namespace {

JsonView parse_object(JsonParser& parser, std::string_view text, std::string_view what) {
  const JsonView value = parser.parse(text);
  if (!value.is(WireType::object)) {
    throw JsonError(fmt::format("{} must be a JSON object", what));
  }
  return value;
}

// A logged body has a null where its model's name stood.
JsonObject merge_objects(JsonView own, JsonView extra, std::string_view model = "") {
  JsonObject merged;
  for (const JsonView member : own) {
    const JsonView other = extra[member.key()];
    if (member.key() == "model" && member.is(WireType::null)) {
      merged.string("model", other.present() ? other.string() : model);
      continue;
    }
    const bool both = member.is(WireType::object) && other.is(WireType::object);
    merged.raw(member.key(), both ? merge_objects(member, other).text() : json_text(member));
  }
  for (const JsonView member : extra) {
    if (own[member.key()].is(WireType::absent)) {
      merged.raw(member.key(), json_text(member));
    }
  }
  return merged;
}

std::string with_fields(std::string body, const Fields& fields) {
  if (fields.empty()) {
    return body;
  }
  JsonParser parser;
  JsonObject changed;
  for (const JsonView member : parse_object(parser, body, "a request's body")) {
    if (!fields.contains(std::string(member.key()))) {
      changed.raw(member.key(), json_text(member));
    }
  }
  for (const auto& [name, json] : fields) {
    if (!json.empty()) {
      changed.raw(name, json);
    }
  }
  return changed.text();
}

}  // namespace

std::string_view name_of(Role role) {
  constexpr std::array names{"system", "user", "assistant", "tool"};
  return names.at(static_cast<std::size_t>(role));
}

std::string_view name_of(WireType type) {
  constexpr std::array names{"absent", "null", "boolean", "number", "string", "array", "object"};
  return names.at(static_cast<std::size_t>(type));
}

std::optional<std::string> text_argument(const ToolCall& call, std::string_view name) {
  JsonParser parser;
  const JsonView value = parser.parse(call.arguments)[name];
  return value.is(WireType::string) ? std::optional(std::string(value.string())) : std::nullopt;
}

std::optional<std::int64_t> count_argument(const ToolCall& call, std::string_view name) {
  JsonParser parser;
  return parser.parse(call.arguments)[name].count();
}

Message text_message(Role role, std::string text) {
  Message message{.role = role};
  message.parts.push_back({.value = std::move(text)});
  return message;
}

Message tool_result(std::string tool_call_id, std::string text) {
  Message message = text_message(Role::tool, std::move(text));
  message.tool_call_id = std::move(tool_call_id);
  return message;
}

HttpCall chat_call(const ChatRequest& request, Dialect dialect) {
  const bool chat = request.api == Api::chat;
  return {.method = Method::post,
          .path = chat ? "/chat/completions" : "/responses",
          .body = with_fields(request.verbatim.empty()
                                  ? (chat ? chat_body : responses_body)(request, traits_of(dialect))
                                  : request.verbatim,
                              request.fields),
          .stream = request.stream};
}

std::string body_to_send(std::string_view body, std::string_view model,
                         std::string_view extra_fields) {
  if (body.empty()) {
    return {};
  }
  JsonParser own_parser;
  JsonParser extra_parser;
  const JsonView own = parse_object(own_parser, body, "a request's body");
  const JsonView extra = parse_object(extra_parser, extra_fields, "the extra body fields");
  JsonObject merged = merge_objects(own, extra, model);
  if (!model.empty() && own["model"].is(WireType::absent) && extra["model"].is(WireType::absent)) {
    merged.string("model", model);
  }
  return merged.text();
}

}  // namespace qualify::protocol
