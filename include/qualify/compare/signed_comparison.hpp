// A folder that holds a comparison, and a signature over it and over the seals of its inputs.
#pragma once

#include "qualify/base/basics.hpp"
#include "qualify/compare/comparison.hpp"

namespace qualify::compare {

inline constexpr const char* signature_name = "receipt.dsse.json";
// Where a fan-out's folder has its bundles.
inline constexpr const char* runs_folder = "runs";

// `pages` are more files to write and sign, by name.
void sign_comparison(const fs::path& folder, const Comparison& comparison,
                     const std::map<std::string, std::string>& pages,
                     const bundle::PrivateKey& key);

// Makes the comparison again, from those bundles under `places` that its signature is bound to.
// Throws VerifyError if the folder or a bundle was changed, or it states another result.
Comparison check_signed_comparison(const fs::path& folder, std::vector<fs::path> places,
                                   const std::vector<bundle::PublicKey>& trusted);

}  // namespace qualify::compare
