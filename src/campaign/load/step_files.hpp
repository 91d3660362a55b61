// The files that steps read, and the further files that those name.
#pragma once

#include "qualify/base/basics.hpp"
#include "qualify/campaign/step_kind.hpp"

namespace qualify::campaign {

// Reads the file into `inputs`, and gives its digest. Throws std::system_error.
std::string add_input(const fs::path& path, Inputs& inputs);

// `document` is the campaign as written, and `data` its conformed copy, whose steps get their
// `attachments`. Throws CampaignError with the faults of the first file that has any.
void inspect_step_files(const Json& document, const StepKinds& kinds, const fs::path& folder,
                        Json& data, Inputs& inputs);

}  // namespace qualify::campaign
