#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "qualify/evidence/json.hpp"

namespace qualify::steps {

// The first way in which the value breaks the draft 7 schema, which is JSON text.
std::optional<std::string> schema_violation(const evidence::Json& value, std::string_view schema);

}  // namespace qualify::steps
