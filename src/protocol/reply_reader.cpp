#include "reply_reader.hpp"

#include "qualify/base/text.hpp"
#include "qualify/protocol/json_text.hpp"
#include "strings.hpp"

namespace qualify::protocol {

std::optional<std::string> error_in(JsonView document) {
  const bool flat = document["object"].string() == "error" || document["type"].string() == "error";
  const JsonView error = document["error"].otherwise(flat ? document : JsonView());
  if (!error.present()) {
    return std::nullopt;
  }
  const JsonView message = error["message"].otherwise(error);
  return message.is(WireType::string) ? std::string(message.string()) : json_text(message);
}

void ReplyReader::read_whole(std::string_view body) {
  if (const JsonView document = parse_document(body); document.present()) {
    take_whole(document);
  }
}

void ReplyReader::read_event(const SseEvent& event, std::int64_t at_us) {
  event_us_ = at_us;
  event_had_output_ = false;
  if (event.type == "error") {
    const JsonView document = parser_.parse(event.data);
    const std::string_view message = document["message"].string();
    take_error(error_in(document).value_or(std::string(message.empty() ? event.data : message)));
  } else if (event.data.starts_with("[DONE]")) {
    saw_done_ = true;
  } else if (event.type == "ping") {
    return;
  } else if (terminated()) {
    add_fault(reply_, FaultCode::data_after_end, "the stream went on after its terminator: {}",
              visible(event.data, 80));
  } else {
    take_event(event.data);
  }
}

JsonView ReplyReader::parse_document(std::string_view text) {
  const std::string_view what = event_us_ ? "a stream event" : "the body";
  if (!is_valid_utf8(text)) {
    add_fault(reply_, FaultCode::invalid_utf8, "{} is not valid UTF-8", what);
  }
  const JsonView document = parser_.parse(text);
  if (document.is(WireType::absent)) {
    add_fault(reply_, FaultCode::malformed_json, "{} is not JSON ({}): {}", what, parser_.problem(),
              visible(text, 80));
  } else if (!document.is(WireType::object)) {
    add_fault(reply_, FaultCode::malformed_reply, "{} is not a JSON object: {}", what,
              visible(text, 80));
  } else if (std::optional<std::string> message = error_in(document)) {
    take_error(std::move(*message));
  } else {
    return document;
  }
  return {};
}

void ReplyReader::take_error(std::string message) {
  add_fault(reply_, FaultCode::error_in_reply, "the server reported an error with status 200: {}",
            visible(message));
  if (reply_.error.empty()) {
    reply_.error = std::move(message);
  }
}

JsonView ReplyReader::expect(JsonView value, WireType type) {
  if (value.present() && !value.is(type)) {
    add_fault(reply_, FaultCode::malformed_reply, "{} has type {}, not {}",
              value.key().empty() ? "an element" : fmt::format("\"{}\"", visible(value.key(), 40)),
              name_of(value.type()), name_of(type));
  }
  return value.is(type) ? value : JsonView();
}

void ReplyReader::add_content(std::string_view text) {
  if (!text.empty()) {
    if (reply_.content.empty()) {
      reply_.timing.ttft_us = event_us_;
    }
    reply_.content += text;
    note_output();
  }
}

void ReplyReader::add_reasoning(std::string_view text) {
  if (!text.empty()) {
    reply_.reasoning += text;
    note_output();
  }
}

void ReplyReader::add_arguments(ToolCall& call, JsonView arguments) {
  const bool only_text =
      call.arguments_type == WireType::absent || call.arguments_type == WireType::string;
  if (arguments.is(WireType::string) && only_text) {
    call.arguments_type = WireType::string;
    call.arguments += arguments.string();
    if (!arguments.string().empty()) {
      note_output();
    }
  } else if (arguments.present() && only_text) {
    call.arguments_type = arguments.type();
    call.arguments.clear();
    note_output();
  } else if (arguments.is(WireType::null) && !event_us_) {
    call.arguments_type = WireType::null;  // in a delta, null only means "nothing this time"
  }
}

void ReplyReader::note_output() {
  if (!event_us_ || std::exchange(event_had_output_, true)) {
    return;
  }
  if (reply_.timing.ttfo_us) {
    reply_.timing.gaps_us.push_back(*event_us_ - last_output_us_);
  } else {
    reply_.timing.ttfo_us = event_us_;
  }
  last_output_us_ = *event_us_;
}

// Servers that send usage with every chunk send running totals, so the last one counts.
void ReplyReader::take_usage(JsonView usage, std::string_view prompt, std::string_view completion) {
  if (expect(usage, WireType::object).empty()) {
    return;
  }
  const auto count = [this](JsonView value) {
    if (value.present() && !value.count()) {
      add_fault(reply_, FaultCode::usage_implausible, "usage gives {} as {}, which is no count",
                value.key(), visible(json_text(value), 40));
    }
    return value.count();
  };
  const auto details = [usage](std::string_view name) {
    return usage[fmt::format("{}_details", name)];
  };
  reply_.usage = Usage{
      .prompt_tokens = count(usage[prompt]).value_or(0),
      .completion_tokens = count(usage[completion]).value_or(0),
      .total_tokens = count(usage["total_tokens"]),
      .cached_tokens = count(details(prompt)["cached_tokens"]),
      .reasoning_tokens =
          count(details(completion)["reasoning_tokens"].otherwise(usage["reasoning_tokens"])),
  };
}

}  // namespace qualify::protocol
