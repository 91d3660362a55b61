#pragma once

#include <string>

#include "qualify/protocol/dialect.hpp"
#include "qualify/protocol/json_text.hpp"
#include "qualify/protocol/request.hpp"

namespace qualify::protocol {

// The fields that a chat template sees, which are all that a tokenizer route needs.
JsonObject prompt_fields(const ChatRequest& request, const DialectTraits& traits);

std::string chat_body(const ChatRequest& request, const DialectTraits& traits);
std::string responses_body(const ChatRequest& request, const DialectTraits& traits);

}  // namespace qualify::protocol
