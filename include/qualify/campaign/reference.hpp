// The descriptions of the keys, for editors and for people.
#pragma once

#include <string>

#include "qualify/campaign/step_kind.hpp"

namespace qualify::campaign {

// JSON Schema, draft 7: schemas/campaign.schema.json.
std::string json_schema(const StepKinds& kinds);

// Markdown: docs/keys.md.
std::string key_reference(const StepKinds& kinds);

}  // namespace qualify::campaign
