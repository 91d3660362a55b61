#include "qualify/evidence/receipt.hpp"

#include "qualify/evidence/json_fields.hpp"

namespace qualify::evidence {

QUALIFY_JSON_FIELDS(Receipt, step, profile, plan_sha256, identity_digest, reused_digests, executor,
                    observation_count, segments)

}  // namespace qualify::evidence
