// A review or an approval: what someone signs over a bundle's seal, once the run is over.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "qualify/bundle/keys.hpp"
#include "qualify/bundle/statement.hpp"

namespace qualify::bundle {

namespace disposition {
inline constexpr const char* accept = "accept";
inline constexpr const char* reject = "reject";
inline constexpr const char* comment = "comment";
inline constexpr const char* approve = "approve";  // that of every approval, and of no review
}  // namespace disposition

struct SignOff {
  // Of all its text together.
  static constexpr std::size_t most_bytes = 65536;

  std::string name;                 // of whoever signs
  std::vector<std::string> models;  // that wrote it, or helped to
  std::string disposition;
  std::vector<std::string> findings;
  std::string verdict;  // of the evidence alone, as the signer saw it
  std::string created;
  std::vector<std::string> excuses;  // earlier runs, by nonce, whose failures are not to count

  bool is_approval() const { return disposition == disposition::approve; }
};

struct SignedSignOff {
  SignOff content;
  std::string key_id;
  // The seal, and the attestations that were there when it was signed.
  Subjects subjects;
};

// The envelope. It carries its public key, so that it can be checked before it is trusted.
std::string sign_sign_off(const SignOff& sign_off, const Subjects& subjects, const PrivateKey& key);

// Where in the bundle that envelope goes. The name follows from the bytes.
std::string sign_off_file(const SignOff& sign_off, std::string_view envelope);

// Throws VerifyError, naming the file.
SignedSignOff open_sign_off(const std::string& file, std::string_view envelope);

}  // namespace qualify::bundle
