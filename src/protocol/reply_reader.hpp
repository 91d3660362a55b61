// A reply while it is being read: what the readers of the two APIs have in common.
#pragma once

#include <fmt/core.h>

#include <cstdint>
#include <optional>
#include <string_view>
#include <utility>

#include "json_view.hpp"
#include "qualify/protocol/reply.hpp"
#include "qualify/protocol/sse.hpp"

namespace qualify::protocol {

// Keeps the first fault of each code. Server text among the arguments must be visible() already.
template <typename... Arguments>
void add_fault(ChatReply& reply, FaultCode code, fmt::format_string<Arguments...> message,
               Arguments&&... arguments) {
  if (!reply.has(code)) {
    reply.faults.push_back({code, fmt::format(message, std::forward<Arguments>(arguments)...)});
  }
}

// The message of an error in any server's shape: nested, flat or a bare string.
std::optional<std::string> error_in(JsonView document);

class ReplyReader {
 public:
  explicit ReplyReader(ChatReply& reply) : reply_(reply) {}
  ReplyReader(const ReplyReader&) = delete;
  ReplyReader& operator=(const ReplyReader&) = delete;
  virtual ~ReplyReader() = default;

  void read_whole(std::string_view body);
  void read_event(const SseEvent& event, std::int64_t at_us);

  // Whether the stream has had the event that ends it.
  virtual bool terminated() const = 0;

 protected:
  virtual void take_whole(JsonView document) = 0;
  virtual void take_event(std::string_view data) = 0;

  // Absent, with a fault, unless the text is a JSON object that reports no error.
  JsonView parse_document(std::string_view text);
  void take_error(std::string message);

  // The value if it has that type. Any other, apart from null, is a fault.
  JsonView expect(JsonView value, WireType type);

  void add_content(std::string_view text);
  void add_reasoning(std::string_view text);
  void add_arguments(ToolCall& call, JsonView arguments);
  void note_output();
  void take_usage(JsonView usage, std::string_view prompt, std::string_view completion);

  ChatReply& reply() { return reply_; }
  const JsonParser& parser() const { return parser_; }
  bool saw_done() const { return saw_done_; }

 private:
  ChatReply& reply_;
  JsonParser parser_;
  bool saw_done_ = false;
  std::optional<std::int64_t> event_us_;  // none in a whole reply
  bool event_had_output_ = false;
  std::int64_t last_output_us_ = 0;
};

}  // namespace qualify::protocol
