// Ways in which a server always departs from the chat API, and that a client can live with. Each is
// found before any step, and allowed for in every request.
#pragma once

#include <set>
#include <string>

#include "qualify/protocol/inquiry.hpp"
#include "qualify/protocol/reply.hpp"

namespace qualify::protocol {

namespace quirk {
inline constexpr const char* no_done = "no_done";
inline constexpr const char* no_max_tokens = "no_max_tokens";
inline constexpr const char* no_temperature = "no_temperature";
}  // namespace quirk

using Quirks = std::set<std::string>;

// Follows the server's name: "ends its streams without [DONE]".
std::string describe_quirk(const std::string& name);

// Streams a greeting, and again without each field that is refused. No answer if it does not chat.
Inquiry<Quirks> find_quirks(Dialect dialect, Replies replies);

// A logged request stays as it is.
void allow_for(const Quirks& quirks, ChatRequest& request);
void allow_for(const Quirks& quirks, ChatReply& reply);

}  // namespace qualify::protocol
