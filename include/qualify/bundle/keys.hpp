// Ed25519 keys, stored as the PEM that `openssl pkey` reads.
#pragma once

#include <memory>

#include "qualify/base/basics.hpp"

struct evp_pkey_st;

namespace qualify::bundle {

class PublicKey {
 public:
  // Throws InputError unless the text is an Ed25519 public key.
  static PublicKey from_pem(std::string_view pem);

  std::string pem() const;
  // SHA-256 of the 32 key bytes.
  std::string id() const;
  bool verifies(std::string_view message, std::string_view signature) const;

 private:
  friend class PrivateKey;
  explicit PublicKey(std::shared_ptr<evp_pkey_st> key) : key_(std::move(key)) {}

  std::shared_ptr<evp_pkey_st> key_;
};

class PrivateKey {
 public:
  static PrivateKey generate();
  static PrivateKey from_seed(std::string_view seed);
  static PrivateKey load(const fs::path& path);

  // Writes a file that only its owner can read. Returns false, and writes nothing, if one is there.
  bool save_new(const fs::path& path) const;

  PublicKey public_key() const { return PublicKey(key_); }
  std::string sign(std::string_view message) const;

 private:
  explicit PrivateKey(std::shared_ptr<evp_pkey_st> key) : key_(std::move(key)) {}

  std::shared_ptr<evp_pkey_st> key_;
};

// Unpredictable bytes, for nonces and salts.
std::string random_bytes(std::size_t count);

}  // namespace qualify::bundle
