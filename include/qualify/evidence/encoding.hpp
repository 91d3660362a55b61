#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace qualify::evidence {

std::string to_hex(std::string_view bytes);
std::string to_base64(std::string_view bytes);

// Takes the standard and the URL-safe alphabet, padded or not, as DSSE requires of a verifier.
std::optional<std::string> from_base64(std::string_view text);

}  // namespace qualify::evidence
