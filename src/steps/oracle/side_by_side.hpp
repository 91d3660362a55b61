// Two replies, cut where they part, as `show` and the report draw them.
#pragma once

#include <string>
#include <vector>

#include "qualify/protocol/reply.hpp"
#include "qualify/steps/outcome.hpp"

namespace qualify::steps {

using Pieces = std::vector<std::string>;

// Each word with the space before it.
Pieces words_in(std::string_view text);
// Its tokens, if its logprobs list them; else the words of its thinking, content and calls.
Pieces pieces_of(const protocol::ChatReply& reply);

// Adds the fact `replies`.
void set_side_by_side(Attempt& attempt, const Pieces& incumbents, const Pieces& ours);

}  // namespace qualify::steps
