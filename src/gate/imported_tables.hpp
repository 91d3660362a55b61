#pragma once

#include "qualify/gate/regrade.hpp"

namespace qualify::gate {

// Reads each imported file again, where the bundle has it. Throws VerifyError unless that gives the
// very table which the plan holds.
void check_imported_tables(const Run& run);

}  // namespace qualify::gate
