#pragma once

#include <string>

#include "qualify/campaign/step_kind.hpp"

namespace qualify::campaign {

// Checked data, with a commitment under `salt` in place of each value that is not public.
Json public_form(const Shape& shape, const Json& data, const std::string& salt,
                 const StepKinds& kinds);

}  // namespace qualify::campaign
