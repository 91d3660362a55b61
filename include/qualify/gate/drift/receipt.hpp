// A folder that holds a comparison, and a signature over it and over the seals of its inputs.
#pragma once

#include "qualify/gate/drift/comparison.hpp"

namespace qualify::gate::drift {

inline constexpr const char* receipt_name = "receipt.dsse.json";
// Where a fan-out's receipt has its bundles.
inline constexpr const char* runs_folder = "runs";

// `pages` are more files to write and sign, by name.
void seal_receipt(const std::filesystem::path& folder, const Comparison& comparison,
                  const std::map<std::string, std::string>& pages, const evidence::PrivateKey& key);

// Makes the comparison again, from those bundles under `places` that the receipt is bound to.
// Throws VerifyError if the receipt or a bundle was changed, or it states another result.
Comparison check_receipt(const std::filesystem::path& folder,
                         std::vector<std::filesystem::path> places,
                         const std::vector<evidence::PublicKey>& trusted);

}  // namespace qualify::gate::drift
