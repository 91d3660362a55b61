#include "qualify/protocol/tool_observations.hpp"

#include <algorithm>

#include "qualify/base/text.hpp"

namespace qualify::protocol {
namespace {

constexpr std::size_t scanned_messages = 4;
constexpr std::size_t scanned_entries = 16;
constexpr std::size_t kept_calls = 4;
constexpr std::size_t kept_name_characters = 128;
constexpr std::size_t kept_argument_characters = 2048;

ObservedCall observe_call(const ToolCall& call) {
  const std::string_view name = first_characters(call.name, kept_name_characters);
  ObservedCall observed{.name = to_valid_utf8(name),
                        .name_truncated = name.size() < call.name.size(),
                        .arguments_type = call.arguments_type};
  if (call.arguments_type == WireType::string) {
    const std::string_view arguments = first_characters(call.arguments, kept_argument_characters);
    observed.arguments = to_valid_utf8(arguments);
    observed.arguments_truncated = arguments.size() < call.arguments.size();
  }
  return observed;
}

void observe_entries(std::span<const ToolCall> entries, ToolObservations& observations) {
  observations.truncated |= entries.size() > scanned_entries;
  for (const ToolCall& call : entries.first(std::min(entries.size(), scanned_entries))) {
    if (call.name.empty() && call.arguments_type == WireType::absent) {
      continue;
    }
    if (observations.calls.size() == kept_calls) {
      observations.truncated = true;
      return;
    }
    observations.calls.push_back(observe_call(call));
  }
}

}  // namespace

ToolObservations observe_tool_calls(std::span<const Message> messages) {
  ToolObservations observations;
  std::size_t scanned = 0;
  for (const Message& message : messages) {
    if (message.role != Role::assistant) {
      continue;
    }
    if (++scanned > scanned_messages) {
      observations.truncated = true;
      break;
    }
    observe_entries(message.tool_calls, observations);
  }
  return observations;
}

}  // namespace qualify::protocol
