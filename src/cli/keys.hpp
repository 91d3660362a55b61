#pragma once

#include <vector>

#include "qualify/base/basics.hpp"
#include "qualify/bundle/keys.hpp"

namespace qualify::cli {

// Writes a new key, and its public half beside it with ".pub" added. False if the file exists.
bool create_key(const fs::path& file);

// The named key, or else the user's own. Either is made on first use.
fs::path signing_key(const std::string& file);

bundle::PublicKey read_public_key(const std::string& file);
std::vector<bundle::PublicKey> read_public_keys(const std::vector<std::string>& files);

}  // namespace qualify::cli
