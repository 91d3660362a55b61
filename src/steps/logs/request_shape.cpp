#include "request_shape.hpp"

#include <array>
#include <bit>

#include "qualify/base/basics.hpp"
#include "qualify/base/text.hpp"

namespace qualify::steps {
namespace {

using protocol::WireType;

struct RequestFacts {
  JsonView body;
  std::size_t bytes = 0;
  std::size_t wide_bytes = 0;  // of characters past ASCII
  bool has_system = false;
  bool has_replies = false;
  bool has_results = false;
  bool has_parts = false;
  bool has_media = false;
  bool ends_with_reply = false;

  bool sets(std::initializer_list<std::string_view> names) const {
    return std::ranges::any_of(names, [&](std::string_view name) {
      const JsonView value = body[name];
      return value.is(WireType::string) || value.is_true() || !value.empty() ||
             value.number().value_or(0) != 0;
    });
  }
  std::string_view format() const { return body["response_format"]["type"].string(); }
};

struct RequestTrait {
  const char* words;
  bool (*holds)(const RequestFacts&);
};

constexpr std::size_t long_prompt_bytes = 8000;

// A sample in a bundle holds shapes as numbers, so a new trait goes last.
constexpr std::array<RequestTrait, 19> request_traits = {{
    {"tools",
     [](const RequestFacts& it) {
       return it.sets({"tools", "functions"});
     }},
    {"a set tool_choice",
     [](const RequestFacts& it) {
       return it.sets({"tool_choice"}) && it.body["tool_choice"].string() != "auto";
     }},
    {"tool results", [](const RequestFacts& it) { return it.has_results; }},
    {"a JSON schema", [](const RequestFacts& it) { return it.format() == "json_schema"; }},
    {"JSON mode", [](const RequestFacts& it) { return it.format() == "json_object"; }},
    {"media", [](const RequestFacts& it) { return it.has_media; }},
    {"a stop string", [](const RequestFacts& it) { return it.sets({"stop"}); }},
    {"a long prompt", [](const RequestFacts& it) { return it.bytes > long_prompt_bytes; }},
    {"text past ASCII", [](const RequestFacts& it) { return 4 * it.wide_bytes > it.bytes; }},
    {"a thinking setting",
     [](const RequestFacts& it) {
       return it.sets({"reasoning_effort", "chat_template_kwargs"});
     }},
    {"a penalty or a bias",
     [](const RequestFacts& it) {
       return it.sets({"frequency_penalty", "presence_penalty", "repetition_penalty",
                       "repeat_penalty", "logit_bias"});
     }},
    {"several choices", [](const RequestFacts& it) { return it.body["n"].number() > 1; }},
    {"a reply to go on from", [](const RequestFacts& it) { return it.ends_with_reply; }},
    {"content in parts", [](const RequestFacts& it) { return it.has_parts && !it.has_media; }},
    {"earlier turns", [](const RequestFacts& it) { return it.has_replies; }},
    {"a system message", [](const RequestFacts& it) { return it.has_system; }},
    {"temperature 0", [](const RequestFacts& it) { return it.body["temperature"].number() == 0; }},
    {"a stream", [](const RequestFacts& it) { return it.body["stream"].is_true(); }},
    {"no stream", [](const RequestFacts& it) { return !it.body["stream"].is_true(); }},
}};

void add_text(std::string_view text, RequestFacts& facts) {
  facts.bytes += text.size();
  facts.wide_bytes += std::ranges::count_if(text, [](char byte) { return (byte & 0x80) != 0; });
}

}  // namespace

RequestShape shape_of(const LoggedRequest& request) {
  RequestFacts facts{request.body};
  std::size_t left = request.prompt_messages;
  for (const JsonView message : request.body["messages"]) {
    if (left-- == 0) {
      break;
    }
    const std::string_view role = message["role"].string();
    facts.has_system = facts.has_system || role == "system" || role == "developer";
    facts.has_results = facts.has_results || role == "tool" || role == "function";
    facts.has_replies = facts.has_replies || facts.ends_with_reply;
    facts.ends_with_reply = role == "assistant";
    add_text(message["content"].string(), facts);
    for (const JsonView part : message["content"]) {
      facts.has_parts = true;
      facts.has_media = facts.has_media || !is_listed(part["type"].string(), "text refusal");
      add_text(part["text"].string(), facts);
    }
  }
  RequestShape shape = 0;
  for (std::size_t bit = 0; bit < request_traits.size(); ++bit) {
    shape |= request_traits[bit].holds(facts) ? RequestShape{1} << bit : 0;
  }
  return shape;
}

std::vector<RequestShape> traits_in(RequestShape shape) {
  std::vector<RequestShape> traits;
  for (std::size_t bit = 0; bit < request_traits.size(); ++bit) {
    if (has_all(shape, RequestShape{1} << bit)) {
      traits.push_back(RequestShape{1} << bit);
    }
  }
  return traits;
}

std::string shape_words(RequestShape traits) {
  std::string words;
  const std::vector<RequestShape> each = traits_in(traits);
  for (const RequestShape trait : each) {
    words += words.empty() ? "" : (trait == each.back() ? " and " : ", ");
    words += request_traits.at(std::countr_zero(trait)).words;
  }
  return words;
}

}  // namespace qualify::steps
