#include "qualify/evidence/identity.hpp"

#include "qualify/evidence/json_fields.hpp"

namespace qualify::evidence {

QUALIFY_JSON_FIELDS(FileIdentity, sha256, bytes)
QUALIFY_JSON_FIELDS(ServerIdentity, dialect, version, context_tokens)
QUALIFY_JSON_FIELDS(MachineIdentity, cpu, gpus, driver)
QUALIFY_JSON_FIELDS(WeightFormat, names, complete)
QUALIFY_JSON_FIELDS(Identity, unbound, contradicted, model_unlisted, weight_format, executables,
                    libraries, weights, files, settings, server, machine, digest, process,
                    reused_digests, withheld_digest)

}  // namespace qualify::evidence
