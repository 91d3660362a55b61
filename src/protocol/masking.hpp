// Finding private text, and replacing it without losing track of offsets.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "qualify/protocol/exchange.hpp"
#include "qualify/protocol/scrub.hpp"

namespace qualify::protocol {

inline constexpr std::string_view private_placeholder = "<private>";

struct Edit {
  std::string_view part;  // of the text being edited
  std::string replacement;
};

using Edits = std::vector<Edit>;

void find_secrets(std::string_view text, const PrivateText& hidden, Edits& edits);

// Secrets, private strings, and anything shaped like a path, a URL, an e-mail address or an IP
// address other than loopback.
void find_private_text(std::string_view text, const PrivateText& hidden, Edits& edits);

// Edits that overlap become one. A read that ended inside an edit now ends before it.
std::string apply_edits(std::string_view text, Edits edits, std::vector<Read>* reads = nullptr);

}  // namespace qualify::protocol
