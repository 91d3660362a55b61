// The user's own folders, by the XDG base directory rules.
#pragma once

#include <filesystem>

namespace qualify::runner {

std::filesystem::path default_key_file();
std::filesystem::path digest_cache_file();

// For what outlives a run and cannot be in its bundle, such as the log of a restarted incumbent.
std::filesystem::path state_folder();

}  // namespace qualify::runner
