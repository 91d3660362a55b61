#pragma once

#include "qualify/campaign/complaints.hpp"
#include "qualify/campaign/value.hpp"

namespace qualify::campaign {

// Gives each [[variant]] of the conformed `data` the keys of [candidate] that the `document` does
// not state for it, and removes [candidate].
void fill_in_variants(const Json& document, Json& data, Complaints& complaints);

}  // namespace qualify::campaign
