#include "qualify/evidence/memory.hpp"

#include "qualify/evidence/json_fields.hpp"

namespace qualify::evidence {

QUALIFY_JSON_FIELDS(MemorySeries, scope, at_ms, mib)

}  // namespace qualify::evidence
