#pragma once

#include "qualify/evidence/json.hpp"

namespace qualify::evidence {

// As parse_json, but each object keeps the order of its keys.
nlohmann::ordered_json parse_ordered_json(std::string_view text);

}  // namespace qualify::evidence
