// What a published copy says of itself: the files that were withheld, and a manifest of the rest.
#pragma once

#include <set>
#include <string>

#include "qualify/evidence/statement.hpp"

namespace qualify::evidence {

// `unsealed` holds the files of the copy that the last seal does not list: itself, and the
// attestations.
std::string ledger_text(const Subjects& sealed, const std::set<std::string>& withheld,
                        const Subjects& unsealed);

}  // namespace qualify::evidence
