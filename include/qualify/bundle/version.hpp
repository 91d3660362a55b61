#pragma once

#include <string>
#include <string_view>

namespace qualify::bundle {

// The bundle format that this build writes, and the newest that it reads.
inline constexpr int bundle_format = 2;

std::string_view product_version();

// The SHA-256 of the running executable.
const std::string& own_build();

// Whether a version such as "1.12.0" comes after this one.
bool is_later_version(const std::string& version);

// Throws the InputError for a bundle that only a later version can judge.
[[noreturn]] void needs_version(std::string_view version, std::string_view because);

}  // namespace qualify::bundle
