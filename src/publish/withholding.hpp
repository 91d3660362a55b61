#pragma once

#include <set>
#include <string>

#include "qualify/publish/publish.hpp"

namespace qualify::publish {

// The sealed files that stay behind: all that is private, and the text that the request withholds.
// Throws InputError for an unknown step, or a file that the seal requires.
std::set<std::string> files_to_withhold(const decide::StoredRun& run,
                                        const PublishRequest& request);

}  // namespace qualify::publish
