#include "qualify/protocol/quirks.hpp"

#include "qualify/base/basics.hpp"
#include "qualify/base/text.hpp"

namespace qualify::protocol {
namespace {

ChatRequest greeting(const Quirks& quirks) {
  ChatRequest request{.messages = {text_message(Role::user, "Hello")},
                      .stream = true,
                      .max_tokens = 4,
                      .temperature = 0};
  allow_for(quirks, request);
  return request;
}

// In the words of OpenAI's reasoning models. Empty for any other error.
std::string quirk_behind(const Exchange& refusal) {
  const std::string message = refusal.status == 400 ? error_message(refusal) : "";
  if (contains(message, "max_tokens") && contains(message, "max_completion_tokens")) {
    return quirk::no_max_tokens;
  }
  return contains(message, "temperature") && contains(message, "upport") ? quirk::no_temperature
                                                                         : "";
}

}  // namespace

std::string describe_quirk(const std::string& name) {
  static const std::map<std::string, std::string> words = {
      {quirk::no_done, "ends its streams without [DONE]"},
      {quirk::no_max_tokens, "refuses max_tokens, and was sent max_completion_tokens"},
      {quirk::no_temperature, "refuses a temperature, and was sent none"}};
  return words.contains(name) ? words.at(name) : "has the quirk " + visible(name);
}

Inquiry<Quirks> find_quirks(Dialect dialect, Replies replies) {
  Quirks quirks;
  for (const Exchange& exchange : replies) {
    if (exchange.ok()) {
      const ChatReply reply = parse_reply(greeting(quirks), exchange);
      if (reply.has(FaultCode::missing_terminator) &&
          !reply.has(FaultCode::missing_finish_reason)) {
        quirks.insert(quirk::no_done);
      }
      return {.answer = quirks};
    }
    const std::string found = quirk_behind(exchange);
    if (found.empty() || !quirks.insert(found).second) {
      return {.answer = quirks.empty() ? std::nullopt : std::optional(quirks)};
    }
  }
  return {.next = chat_call(greeting(quirks), dialect)};
}

void allow_for(const Quirks& quirks, ChatRequest& request) {
  if (!request.verbatim.empty()) {
    return;
  }
  if (quirks.contains(quirk::no_max_tokens) && request.api == Api::chat && request.max_tokens) {
    request.fields.emplace("max_tokens", "");
    request.fields.emplace("max_completion_tokens", fmt::to_string(*request.max_tokens));
  }
  if (quirks.contains(quirk::no_temperature)) {
    request.fields.emplace("temperature", "");
  }
}

// A stream that was cut short still lacks its finish reason.
void allow_for(const Quirks& quirks, ChatReply& reply) {
  if (quirks.contains(quirk::no_done)) {
    std::erase_if(reply.faults,
                  [](const Fault& fault) { return fault.code == FaultCode::missing_terminator; });
  }
}

}  // namespace qualify::protocol
