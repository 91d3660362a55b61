#include "qualify/protocol/sse.hpp"

#include <utility>

#include "strings.hpp"

namespace qualify::protocol {

std::optional<SseEvent> SseParser::next() {
  if (std::exchange(delivered_, false)) {
    forget_event();
  }
  while (const std::optional<std::string_view> line = next_line()) {
    if (const std::optional<SseEvent> event = take_line(*line)) {
      return event;
    }
  }
  keep_data();
  return std::nullopt;
}

bool SseParser::inside_event() const {
  const bool pending = !delivered_ && (data_ || !type_.empty());
  return pending || (!partial_line_.empty() && !partial_line_.starts_with(':'));
}

std::optional<std::string_view> SseParser::next_line() {
  if (!input_.empty() && std::exchange(after_cr_, false) && input_.front() == '\n') {
    input_.remove_prefix(1);
  }
  const std::size_t end = line_end(input_);
  if (end == input_.size()) {
    partial_line_ += std::exchange(input_, {});
    return std::nullopt;
  }
  std::string_view line = input_.substr(0, end);
  after_cr_ = input_[end] == '\r';
  input_.remove_prefix(end + 1);
  if (!partial_line_.empty()) {
    joined_line_.swap(partial_line_);
    partial_line_.clear();
    line = joined_line_.append(line);
  }

  if (std::exchange(at_start_, false) && line.starts_with(byte_order_mark)) {
    line.remove_prefix(byte_order_mark.size());
  }
  return line;
}

std::optional<SseEvent> SseParser::take_line(std::string_view line) {
  if (line.empty()) {
    if (!data_) {
      forget_event();
      return std::nullopt;
    }
    delivered_ = true;
    return SseEvent{type_, *data_};
  }
  const std::string_view field = line.substr(0, line.find(':'));
  std::string_view value = line.substr(std::min(field.size() + 1, line.size()));
  value.remove_prefix(value.starts_with(' ') ? 1 : 0);
  if (field == "data" && data_) {
    keep_data();
    data_ = kept_data_.append("\n").append(value);
  } else if (field == "data") {
    data_ = value;
  } else if (field == "event") {
    type_ = value;
  } else if (field == "error") {
    return SseEvent{field, value};
  }
  return std::nullopt;
}

void SseParser::keep_data() {
  if (data_ && data_->data() != kept_data_.data()) {
    data_ = kept_data_.assign(*data_);
  }
}

void SseParser::forget_event() {
  data_.reset();
  type_.clear();
}

bool is_event_stream(std::string_view content_type, std::string_view body) {
  const std::string_view start = skip_space(body);
  const bool looks_so =
      start.starts_with("data:") || start.starts_with("event:") || start.starts_with(':');
  return looks_so || (contains(content_type, "event-stream") && !start.starts_with('{'));
}

bool carries_output(std::string_view data) {
  // Inside a string every quote has a backslash before it, so `"name"` and a colon is a real key.
  for (std::size_t colon = data.find(':'); colon != std::string_view::npos;
       colon = data.find(':', colon + 1)) {
    std::string_view key = data.substr(0, colon);
    key = key.substr(0, key.find_last_not_of(json_space) + 1);
    if (!key.ends_with('"')) {
      continue;
    }
    key.remove_suffix(1);
    key.remove_prefix(key.rfind('"') + 1);
    if (key == "response") {
      return false;  // a status event of the Responses API, which echoes the request's tools
    }
    if (is_one_of(key,
                  {"content", "reasoning", "reasoning_content", "delta", "name", "arguments"})) {
      const std::string_view value = skip_space(data.substr(colon + 1));
      if (value.starts_with('"') && !value.starts_with("\"\"")) {
        return true;
      }
    }
  }
  return false;
}

}  // namespace qualify::protocol
