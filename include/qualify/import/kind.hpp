// The step kind `imported` grades a table of another tool's rows. No campaign may name it, or the
// rows would pass for the answers of a server that qualify had observed.
#pragma once

#include <string>
#include <vector>

#include "qualify/campaign/step_kind.hpp"
#include "qualify/import/table.hpp"

namespace qualify::steps {

const campaign::StepKind& imported_kind();

// The kinds that a bundle's plan may name: those of a campaign, and that one.
const campaign::StepKinds& bundle_kinds();

// Beyond pass_rate and regressions.
std::vector<std::string> imported_metrics(const formats::Table& table);

}  // namespace qualify::steps
