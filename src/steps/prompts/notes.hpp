// A long text of plain statements, and a question on it.
#pragma once

#include "qualify/protocol/request.hpp"
#include "qualify/steps/random.hpp"

namespace qualify::steps {

// A longer one from the same `random` begins with the shorter.
protocol::ChatRequest notes_request(Random random, std::size_t words, std::string_view question);

}  // namespace qualify::steps
