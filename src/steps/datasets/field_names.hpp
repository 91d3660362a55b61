// Which of a file's names give which field, as the step's key `fields` has it.
#pragma once

#include <set>
#include <string>
#include <vector>

#include "rows.hpp"

namespace qualify::steps {

// The fields that a kind reads from each row besides the request.
using OwnFields = std::vector<std::string>;

campaign::Key fields_key(const OwnFields& own = {});
Fields fields_in_file(const campaign::Value& settings, const OwnFields& own);

// A misnamed field that rows must have is an error. One that they may have would just be left out,
// so this warns of each of the file's `names` that is not read and commonly stands for such a one.
std::vector<std::string> unread_field_warnings(const std::set<std::string>& names,
                                               const campaign::Value& settings,
                                               const OwnFields& own);

}  // namespace qualify::steps
