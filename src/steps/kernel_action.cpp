#include "qualify/steps/kernel_action.hpp"

#include "qualify/evidence/json_fields.hpp"

namespace qualify::steps {

QUALIFY_JSON_FIELDS(KernelAction, side, input)
QUALIFY_JSON_FIELDS(KernelRow, kept, first_altered)
QUALIFY_JSON_FIELDS(KernelRun, error, executor, elapsed_us, flagged_rows, input_unchanged,
                    output_sha256, rows)

}  // namespace qualify::steps
