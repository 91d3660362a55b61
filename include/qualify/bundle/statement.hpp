// A signed claim about files: an in-toto Statement in a DSSE envelope, so that tools other than
// this one can verify it.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>

#include "qualify/base/json.hpp"
#include "qualify/bundle/keys.hpp"

namespace qualify::bundle {

struct Subject {
  std::string sha256;
  std::uint64_t bytes = 0;
  bool withholdable = false;  // may be left out of a copy

  bool operator==(const Subject&) const = default;
};

// By path, relative to the bundle.
using Subjects = std::map<std::string, Subject>;

// DSSE's pre-authentication encoding: the bytes that are really signed.
std::string signed_bytes(std::string_view payload_type, std::string_view payload);

std::string sign_statement(std::string_view predicate_type, const Subjects& subjects,
                           const Json& predicate, const PrivateKey& key);

// Returns the predicate and fills in the subjects. Throws VerifyError unless `key` signed a
// statement of that predicate type.
Json open_statement(std::string_view envelope, std::string_view predicate_type,
                    const PublicKey& key, Subjects& subjects);

// For a statement that carries its signer's key.
Json unverified_predicate(std::string_view envelope);

}  // namespace qualify::bundle
