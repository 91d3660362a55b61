// A chat request as a step states it, and its JSON body for each kind of server.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "qualify/protocol/exchange.hpp"

namespace qualify::protocol {

enum class Dialect;

enum class Api { chat, responses };
enum class Role { system, user, assistant, tool };
enum class WireType { absent, null, boolean, number, string, array, object };

std::string_view name_of(Role role);
std::string_view name_of(WireType type);

struct Part {
  enum class Kind { text, image, video };
  Kind kind = Kind::text;
  std::string value;  // the text, or a URL such as "data:image/png;base64,..."
};

struct ToolCall {
  std::string id;
  std::string name;
  std::string arguments;  // JSON text, byte for byte; empty unless it came as a string
  WireType arguments_type = WireType::string;

  bool operator==(const ToolCall&) const = default;
};

// One member of a call's arguments, if it is there and has that type.
std::optional<std::string> text_argument(const ToolCall& call, std::string_view name);
std::optional<std::int64_t> count_argument(const ToolCall& call, std::string_view name);

struct Message {
  Role role = Role::user;
  std::vector<Part> parts;           // a lone text part is sent as a plain string
  std::vector<ToolCall> tool_calls;  // of an assistant
  std::string tool_call_id;          // of a tool result
};

Message text_message(Role role, std::string text);
Message tool_result(std::string tool_call_id, std::string text);

struct Tool {
  std::string name;
  std::string description;
  std::string parameters;  // a JSON Schema, as JSON text
};

enum class ToolChoice { unset, automatic, none, required, named };
enum class Format { text, json_object, json_schema };
enum class Thinking { unset, on, off };

// JSON text by name. An empty text leaves the member out.
using Fields = std::map<std::string, std::string>;

struct ChatRequest {
  Api api = Api::chat;
  std::vector<Message> messages;
  bool stream = false;

  std::vector<Tool> tools;
  ToolChoice tool_choice = ToolChoice::unset;
  std::string named_tool;  // for ToolChoice::named
  std::optional<bool> parallel_tool_calls;

  std::optional<std::int64_t> max_tokens;
  std::optional<double> temperature;
  std::optional<double> top_p;
  std::optional<std::int64_t> seed;  // chat only
  std::vector<std::string> stop;     // chat only

  Format format = Format::text;
  std::string schema;  // JSON text, for Format::json_schema

  std::optional<int> top_logprobs;  // asks for logprobs, with this many alternatives; chat only
  Thinking thinking = Thinking::unset;

  // Sent only where the dialect has the control: see DialectTraits.
  bool ignore_eos = false;
  // Not empty: reuse no prefix that another request cached. Some servers do that by salting their
  // cache, so give each request a value of its own.
  std::string cache_salt;

  // A logged body, which takes the place of the one that the members above would give.
  std::string verbatim;

  // Further members of the body. Each replaces one of its name that the fields above give.
  Fields fields;

  // Not sent. Switches the loop check off, for a prompt that asks for repetition.
  bool allow_repetition = false;
};

// The same request gives the same bytes. The body has no "model", and no field that the dialect
// might refuse. A schema keeps its key order, which constrained decoding follows.
HttpCall chat_call(const ChatRequest& request, Dialect dialect);

// A call's body as it is sent: with "model", unless that is empty, and the members of the JSON
// object `extra_fields`. The call's own fields win, objects merge, and key order is kept. An empty
// body stays empty. Throws JsonError if either text is not a JSON object.
std::string body_to_send(std::string_view body, std::string_view model,
                         std::string_view extra_fields = "{}");

}  // namespace qualify::protocol
