// The user's own folders, by the XDG base directory rules.
#pragma once

#include "qualify/base/basics.hpp"

namespace qualify::runner {

fs::path default_key_file();
fs::path digest_cache_file();

// For what outlives a run and cannot be in its bundle, such as the log of a restarted incumbent.
fs::path state_folder();

}  // namespace qualify::runner
