// Replies of /v1/chat/completions.
#pragma once

#include <map>
#include <string>

#include "reply_reader.hpp"

namespace qualify::protocol {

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

}  // namespace qualify::protocol
