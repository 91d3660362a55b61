#include "qualify/evidence/digest.hpp"

#include <openssl/evp.h>

#include <array>
#include <stdexcept>

#include "qualify/evidence/encoding.hpp"

namespace qualify::evidence {
namespace {

// Fetched once: OpenSSL 3 would otherwise look the algorithm up for every digest.
const EVP_MD* sha256_algorithm() {
  static const EVP_MD* const algorithm = EVP_MD_fetch(nullptr, "SHA256", nullptr);
  return algorithm;
}

void require_hashed(int status) {
  if (status != 1) {
    throw std::runtime_error("OpenSSL cannot compute SHA-256");
  }
}

}  // namespace

Sha256::Sha256() : context_(EVP_MD_CTX_new(), EVP_MD_CTX_free) {
  require_hashed(EVP_DigestInit_ex(context_.get(), sha256_algorithm(), nullptr));
}

void Sha256::update(std::string_view bytes) {
  require_hashed(EVP_DigestUpdate(context_.get(), bytes.data(), bytes.size()));
}

std::string Sha256::hex() const {
  const Sha256 copy;
  require_hashed(EVP_MD_CTX_copy_ex(copy.context_.get(), context_.get()));
  std::array<char, 32> digest{};
  require_hashed(EVP_DigestFinal_ex(copy.context_.get(),
                                    reinterpret_cast<unsigned char*>(digest.data()), nullptr));
  return to_hex({digest.data(), digest.size()});
}

std::string sha256(std::string_view bytes) {
  std::array<char, 32> digest{};
  require_hashed(EVP_Digest(bytes.data(), bytes.size(),
                            reinterpret_cast<unsigned char*>(digest.data()), nullptr,
                            sha256_algorithm(), nullptr));
  return to_hex({digest.data(), digest.size()});
}

std::string commitment(std::string_view salt, std::string_view value) {
  Sha256 hash;
  hash.update(salt);
  hash.update(":");
  hash.update(value);
  return "withheld:" + hash.hex();
}

}  // namespace qualify::evidence
