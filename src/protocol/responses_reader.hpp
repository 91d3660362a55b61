// Replies of /v1/responses.
#pragma once

#include <functional>
#include <map>
#include <string>

#include "reply_reader.hpp"

namespace qualify::protocol {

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

}  // namespace qualify::protocol
