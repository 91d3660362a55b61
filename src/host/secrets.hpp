// Keys are never written, not even to a private sidecar.
#pragma once

#include <string>
#include <string_view>

namespace qualify::host {

inline constexpr std::string_view secret_mask = "***";

// Takes a name in lower case with dashes: "api-key" is one, "max-tokens" and "eos-token" are not.
bool names_a_secret(const std::string& name);

// Masks what sits inside a longer text: a URL's credentials, a key in JSON or in a shell line.
std::string mask_embedded_secrets(std::string text);

}  // namespace qualify::host
