#include "qualify/base/text.hpp"
#include "qualify/protocol/json_text.hpp"
#include "reply_reader.hpp"

namespace qualify::protocol {

void ChatReader::take_whole(JsonView document) {
  const JsonView choice = only_choice(document);
  const JsonView message = expect(choice["message"], WireType::object);
  if (!message.present()) {
    add_fault(reply(), FaultCode::malformed_reply, "the body has no choice with a message");
  }
  take_text(message);
  for (const JsonView entry : expect(message["tool_calls"], WireType::array)) {
    take_call(reply().tool_calls.emplace_back(ToolCall{.arguments_type = WireType::absent}), entry);
  }
  take_ending(document, choice);
}

void ChatReader::take_event(std::string_view data) {
  if (take_in_envelope(data)) {
    return;
  }
  const JsonView document = parse_document(data);
  if (document.present() && document["choices"].is(WireType::absent) &&
      !document["usage"].present()) {
    add_fault(reply(), FaultCode::malformed_reply, "a chunk has neither choices nor usage: {}",
              visible(data, 80));
  }
  const JsonView choice = only_choice(document);
  const JsonView delta = expect(choice["delta"], WireType::object);
  const std::size_t text_before = reply().content.size() + reply().reasoning.size();
  take_text(delta);
  const JsonView calls = expect(delta["tool_calls"], WireType::array);
  for (const JsonView entry : calls) {
    take_call_delta(entry);
  }
  if (!reply().finish_reason.empty() &&
      (!calls.empty() || reply().content.size() + reply().reasoning.size() != text_before)) {
    add_fault(reply(), FaultCode::data_after_end, "output came after the finish reason");
  }
  take_ending(document, choice);
  learn_envelope(data, document, choice);
}

bool ChatReader::take_in_envelope(std::string_view data) {
  if (!envelope_ || !reply().finish_reason.empty() || !data.starts_with(envelope_->before)) {
    return false;
  }
  std::string_view text = data.substr(envelope_->before.size());
  if (!text.ends_with(envelope_->after)) {
    return false;
  }
  text.remove_suffix(envelope_->after.size());
  if (!needs_no_escape(text)) {
    return false;
  }
  if (envelope_->reasoning) {
    add_reasoning(text);
  } else {
    add_content(text);
  }
  return true;
}

void ChatReader::learn_envelope(std::string_view data, JsonView document, JsonView choice) {
  const JsonView delta = choice["delta"];
  if (document["usage"].present() || choice["logprobs"].present() || !delta["tool_calls"].empty()) {
    return;
  }
  JsonView text;
  for (const std::string_view name : {"content", "reasoning", "reasoning_content"}) {
    if (!delta[name].string().empty()) {
      if (text.present()) {
        return;
      }
      text = delta[name];
    }
  }
  if (!text.present() || !needs_no_escape(text.string())) {
    return;
  }
  const std::size_t start = parser().offset_of(text);
  if (data.substr(start).starts_with(text.string())) {
    envelope_ = Envelope{.before = std::string(data.substr(0, start)),
                         .after = std::string(data.substr(start + text.string().size())),
                         .reasoning = text.key() != "content"};
  }
}

JsonView ChatReader::only_choice(JsonView document) {
  const JsonView choices = expect(document["choices"], WireType::array);
  if (choices.empty()) {
    return {};
  }
  const JsonView choice = expect(*choices.begin(), WireType::object);
  if (choices.size() > 1 || (choice["index"].present() && choice["index"].count() != 0)) {
    add_fault(reply(), FaultCode::malformed_reply, "the reply has a choice that was not asked for");
  }
  return choice;
}

void ChatReader::take_text(JsonView message) {
  const std::string_view role = expect(message["role"], WireType::string).string();
  if (!role.empty() && role != "assistant") {
    add_fault(reply(), FaultCode::malformed_reply, R"(the reply's role is "{}", not "assistant")",
              visible(role, 40));
  }
  // Some servers send the same reasoning under both names.
  const std::string_view newer = expect(message["reasoning"], WireType::string).string();
  const std::string_view older = expect(message["reasoning_content"], WireType::string).string();
  add_reasoning(newer.empty() ? older : newer);
  add_content(expect(message["content"], WireType::string).string());
}

void ChatReader::take_call_delta(JsonView entry) {
  std::vector<ToolCall>& calls = reply().tool_calls;
  const std::optional<std::int64_t> index = entry["index"].count();
  if (!index || *index > std::ssize(calls)) {
    add_fault(reply(), FaultCode::tool_call_malformed, "a tool-call delta {}",
              index ? "skips an index" : "has no index");
  }
  const auto [position, added] = call_positions_.try_emplace(index.value_or(0), calls.size());
  if (added) {
    calls.push_back({.arguments_type = WireType::absent});
  }
  ToolCall& call = calls[position->second];
  if (const std::string_view id = entry["id"].string();
      !id.empty() && !call.id.empty() && id != call.id &&
      !entry["function"]["name"].string().empty()) {
    add_fault(reply(), FaultCode::tool_call_malformed, "two streamed tool calls share the index {}",
              index.value_or(0));
  }
  take_call(call, entry);
}

// Names join like arguments, as they do in OpenAI's Python client. A server that repeats the name,
// or gives two calls one index, so ends up calling a tool that does not exist.
void ChatReader::take_call(ToolCall& call, JsonView entry) {
  const std::string_view type = entry["type"].string();
  if (!entry.is(WireType::object) || (!type.empty() && type != "function")) {
    add_fault(reply(), FaultCode::tool_call_malformed, "a tool call is not a function call");
  }
  if (call.id.empty()) {
    call.id = expect(entry["id"], WireType::string).string();
  }
  const JsonView function = expect(entry["function"], WireType::object);
  if (const auto name = expect(function["name"], WireType::string).string(); !name.empty()) {
    call.name += name;
    note_output();
  }
  add_arguments(call, function["arguments"]);
}

void ChatReader::take_ending(JsonView document, JsonView choice) {
  for (const JsonView entry : expect(choice["logprobs"]["content"], WireType::array)) {
    TokenLogprobs token{.chosen = token_chance(entry)};
    for (const JsonView alternative : expect(entry["top_logprobs"], WireType::array)) {
      token.top.push_back(token_chance(alternative));
    }
    reply().logprobs.push_back(std::move(token));
  }

  const std::string_view reason = expect(choice["finish_reason"], WireType::string).string();
  if (reply().finish_reason.empty()) {
    reply().finish_reason = reason;
  } else if (!reason.empty() && reason != reply().finish_reason) {
    add_fault(reply(), FaultCode::finish_reason_mismatch,
              R"(the stream finished twice, with "{}" and then "{}")",
              visible(reply().finish_reason, 40), visible(reason, 40));
  }

  take_usage(document["usage"], "prompt_tokens", "completion_tokens");
  if (std::optional<Usage>& usage = reply().usage; usage && !usage->cached_tokens) {
    usage->cached_tokens = document["timings"]["cache_n"].count();
  }
}

TokenChance ChatReader::token_chance(JsonView entry) {
  constexpr double rounding = 1e-3;  // a certain token may come out just above 0
  const std::optional<double> logprob = entry["logprob"].number();
  if (!logprob || *logprob > rounding || !entry["token"].is(WireType::string)) {
    add_fault(reply(), FaultCode::logprobs_invalid, R"(the token "{}" has the logprob "{}")",
              visible(entry["token"].spelling(), 40), visible(entry["logprob"].spelling(), 40));
  }
  return {.token = std::string(entry["token"].string()), .logprob = logprob.value_or(0)};
}

}  // namespace qualify::protocol
