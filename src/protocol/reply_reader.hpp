// A reply while it is being read: what the readers of the two APIs have in common.
#pragma once

#include <fmt/core.h>

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include "qualify/protocol/json_view.hpp"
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

// Replies of /v1/chat/completions.

class ChatReader final : public ReplyReader {
 public:
  using ReplyReader::ReplyReader;

  bool terminated() const override { return saw_done(); }

 private:
  // Nearly every chunk of a stream is the one before it with other text. Such a chunk is known to
  // be well-formed, and to say nothing else, without being parsed.
  struct Envelope {
    std::string before;
    std::string after;
    bool reasoning = false;
  };

  void take_whole(JsonView document) override;
  void take_event(std::string_view data) override;

  bool take_in_envelope(std::string_view data);
  void learn_envelope(std::string_view data, JsonView document, JsonView choice);

  JsonView only_choice(JsonView document);
  void take_text(JsonView message);
  void take_call_delta(JsonView entry);
  void take_call(ToolCall& call, JsonView entry);
  void take_ending(JsonView document, JsonView choice);
  TokenChance token_chance(JsonView entry);

  std::optional<Envelope> envelope_;
  std::map<std::int64_t, std::size_t> call_positions_;  // by the index on the wire
};

// Replies of /v1/responses.

class ResponsesReader final : public ReplyReader {
 public:
  using ReplyReader::ReplyReader;

  bool terminated() const override { return terminated_; }

 private:
  void take_whole(JsonView document) override;
  void take_event(std::string_view data) override;

  void take_item(JsonView item);
  void take_arguments_delta(JsonView event);
  void take_final(JsonView response);
  void take_status(JsonView response);

  bool terminated_ = false;
  std::map<std::string, std::size_t, std::less<>> call_positions_;  // by the item's id
};

// The checks on an assembled reply. Each adds its faults to it.

// For a reply that ran to its end: the finish reason, tool calls, stop strings and usage.
void check_finished(const ChatRequest& request, ChatReply& reply);

// For any reply: encoding, markup and loops.
void check_text(const ChatRequest& request, ChatReply& reply);

// By the count as well, because llama-server calls a cut response "completed".
inline bool reached_token_limit(const ChatRequest& request, const ChatReply& reply) {
  return reply.finish_reason == "length" || (request.max_tokens && reply.usage &&
                                             reply.usage->completion_tokens >= *request.max_tokens);
}

}  // namespace qualify::protocol
