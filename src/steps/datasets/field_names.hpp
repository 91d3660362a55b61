// Which of a file's names give which field, as the step's key `fields` has it.
#pragma once

#include <string>
#include <vector>

#include "rows.hpp"

namespace qualify::steps {

// The fields that a kind reads from each row besides the request.
using OwnFields = std::vector<std::string>;

campaign::Key fields_key(const OwnFields& own = {});
Fields fields_in_file(const campaign::Value& settings, const OwnFields& own);

// Throws a RowError if the row has a field that would change a request, and is neither sent nor
// ignored.
void refuse_unsent_fields(const Row& row, const OwnFields& own);

}  // namespace qualify::steps
