// JSON Schema, draft 7, as JSON text. Patterns are RE2's, and `format` is only an annotation.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "qualify/base/json.hpp"

namespace qualify::steps {

// Why values cannot be held to a user's schema: it is malformed, of a later draft, or not all here.
std::optional<std::string> schema_flaw(std::string_view schema);

// Whether it has keys of its own and no rule, as a sample of the output or a wrapper has. Every
// value is valid under such a one. It must have no flaw.
bool is_schema_by_mistake(std::string_view schema);

// The first way in which the value breaks the schema, which must have no flaw.
std::optional<std::string> schema_violation(const Json& value, std::string_view schema);

// Makes a schema safe for valijson, which matches with std::regex and so overflows the stack on
// long text, follows a circle of references for ever, and passes over keywords it does not know.

// What `pattern` is renamed to.
inline constexpr const char* re2_pattern_keyword = "x-re2-pattern";

// Afterwards the schema says the same of `value`, and holds nothing that valijson would give to
// std::regex. Throws std::runtime_error for one that cannot be judged rightly.
void rewrite_schema(Json& schema, const Json& value);

}  // namespace qualify::steps
