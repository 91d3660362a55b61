// Makes a schema safe for valijson, which matches with std::regex and so overflows the stack on
// long text, follows a circle of references for ever, and passes over keywords it does not know.
#pragma once

#include "qualify/base/json.hpp"

namespace qualify::steps {

// What `pattern` is renamed to.
inline constexpr const char* re2_pattern_keyword = "x-re2-pattern";

// Afterwards the schema says the same of `value`, and holds nothing that valijson would give to
// std::regex. Throws std::runtime_error for one that cannot be judged rightly.
void rewrite_schema(Json& schema, const Json& value);

}  // namespace qualify::steps
