// Server-sent events, by the WHATWG HTML standard (9.2.5 and 9.2.6).
#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>

namespace qualify::protocol {

// The views last until the parser's next call.
struct SseEvent {
  std::string_view type;  // empty for the default type
  std::string_view data;
};

// Takes the body in pieces cut anywhere, and copies only what straddles two of them.
//
// It departs from the standard once. Older llama-server reports a failure in a field named "error",
// which a browser would ignore; here it is delivered at once, as an event of type "error".
class SseParser {
 public:
  // The bytes must stay in place until next() has returned nothing.
  void feed(std::string_view bytes) { input_ = bytes; }

  std::optional<SseEvent> next();

  // Whether an end of the body here would discard part of an event.
  bool inside_event() const;

 private:
  std::optional<std::string_view> next_line();
  std::optional<SseEvent> take_line(std::string_view line);
  void keep_data();
  void forget_event();

  std::string_view input_;
  std::string partial_line_;
  std::string joined_line_;
  std::string type_;
  std::optional<std::string_view> data_;  // in input_, joined_line_ or kept_data_
  std::string kept_data_;
  bool at_start_ = true;
  bool after_cr_ = false;
  bool delivered_ = false;
};

// Goes by the body before its label, since common clients read a stream whatever it is called.
bool is_event_stream(std::string_view content_type, std::string_view body);

// Whether an event of either API holds generated text or part of a tool call. It looks at bytes and
// parses nothing, so the client's event loop can afford it.
bool carries_output(std::string_view data);

}  // namespace qualify::protocol
