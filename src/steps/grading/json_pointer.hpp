#pragma once

#include <string>

#include "qualify/base/json.hpp"

namespace qualify::steps {

bool is_json_pointer(const std::string& text);

// Null if nothing is there.
const Json* value_at(const Json& document, const std::string& pointer);

}  // namespace qualify::steps
