// Servers echo paths, addresses and keys in their replies. Scrubbing makes an exchange fit to
// publish, and leaves its grade as it was.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "qualify/protocol/exchange.hpp"

namespace qualify::protocol {

inline constexpr std::string_view model_placeholder = "<model>";

struct PrivateText {
  // The served model's name, host names, the home path, the URL. Masked as whole words, in errors
  // and in replies that carry no generated text.
  std::vector<std::string> strings;

  // Masked everywhere. One of under 8 bytes, such as "EMPTY", would match ordinary output, and is
  // treated as a private string instead.
  std::vector<std::string> secrets;
};

struct Scrubbed {
  Exchange exchange;
  bool withheld = false;  // more than the model's name changed
};

// `call` tells whether the reply carries generated text, or text that a later request is made of.
Scrubbed scrub(const HttpCall& call, const Exchange& exchange, const PrivateText& hidden);

// The exchange with only its secrets masked, for a private sidecar: keys are never written.
Exchange without_secrets(const Exchange& exchange, const PrivateText& hidden);

}  // namespace qualify::protocol
