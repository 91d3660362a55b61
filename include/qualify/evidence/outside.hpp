#pragma once

#include <filesystem>

namespace qualify::evidence {

// Throws InputError if `path` lies in the bundle, whose seal a new file would break.
void require_outside(const std::filesystem::path& bundle, const std::filesystem::path& path);

}  // namespace qualify::evidence
