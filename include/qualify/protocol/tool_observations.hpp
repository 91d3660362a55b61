// A bounded view of the tool calls in an attempt, to show beside its grade. It never changes one.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "qualify/base/json.hpp"
#include "qualify/protocol/request.hpp"

namespace qualify::protocol {

struct ObservedCall {
  std::string name;  // at most 128 characters
  bool name_truncated = false;
  WireType arguments_type = WireType::absent;
  std::string arguments;  // at most 2,048 characters; empty unless they came as a string
  bool arguments_truncated = false;
};

struct ToolObservations {
  std::vector<ObservedCall> calls;  // at most 4
  bool truncated = false;           // messages or calls were left out
};

// Scans at most 4 of the assistant's messages, and 16 entries in each. An entry with neither a name
// nor arguments counts as scanned and is not kept.
ToolObservations observe_tool_calls(std::span<const Message> messages);

void to_json(Json& out, const ToolObservations& value);
std::string as_json_text(const ToolObservations& value);

}  // namespace qualify::protocol
