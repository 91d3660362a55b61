#pragma once

#include "qualify/campaign/step_kind.hpp"
#include "qualify/campaign/value.hpp"

namespace qualify::campaign {

// Conformed data, less each key that has its default. The campaign's digest is over this, so that
// it stays the same when a later version adds a key.
Json without_defaults(const Shape& shape, const Json& data, const StepKinds& kinds);

}  // namespace qualify::campaign
