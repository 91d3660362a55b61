// JSON Schema 2020-12, and the spellings of draft 7, as JSON text. `format` is only an annotation.
// Debian 12 has no library that knows 2020-12, which is what Pydantic and Zod write.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "qualify/base/json.hpp"

namespace qualify::steps {

// Why values cannot be held to all of a user's schema: it is malformed, or not all here.
std::optional<std::string> schema_flaw(std::string_view schema);

// Whether it has keys of its own and no rule, as a sample of the output or a wrapper has. Every
// value is valid under such a one. It must have no flaw.
bool is_schema_by_mistake(std::string_view schema);

// The first way in which the value breaks the schema. A part with a flaw demands nothing.
std::optional<std::string> schema_violation(const Json& value, std::string_view schema);

}  // namespace qualify::steps
