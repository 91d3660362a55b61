// A long text of plain statements, with an open question that sends the model back to its start.
#pragma once

#include "qualify/protocol/request.hpp"
#include "qualify/steps/random.hpp"

namespace qualify::steps {

// A longer one from the same `random` begins with the shorter.
protocol::ChatRequest notes_request(Random random, std::size_t words);

}  // namespace qualify::steps
