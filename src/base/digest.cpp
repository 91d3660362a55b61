#include "qualify/base/digest.hpp"

#include <openssl/evp.h>

#include <algorithm>
#include <array>
#include <stdexcept>

namespace qualify {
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

std::string to_hex(std::string_view bytes) {
  constexpr std::string_view digits = "0123456789abcdef";
  std::string text;
  text.reserve(bytes.size() * 2);
  for (const char byte : bytes) {
    text += digits[static_cast<unsigned char>(byte) / 16];
    text += digits[static_cast<unsigned char>(byte) % 16];
  }
  return text;
}

std::string to_base64(std::string_view bytes) {
  std::string text((bytes.size() + 2) / 3 * 4, '\0');
  EVP_EncodeBlock(reinterpret_cast<unsigned char*>(text.data()),
                  reinterpret_cast<const unsigned char*>(bytes.data()),
                  static_cast<int>(bytes.size()));
  return text;
}

std::optional<std::string> from_base64(std::string_view text) {
  std::string standard(text.substr(0, text.find_last_not_of('=') + 1));
  std::ranges::replace(standard, '-', '+');
  std::ranges::replace(standard, '_', '/');
  if (standard.size() % 4 == 1 || standard.find_first_of("= \t\r\n") != std::string::npos) {
    return std::nullopt;
  }
  const std::size_t size = standard.size() * 3 / 4;
  standard.resize((standard.size() + 3) / 4 * 4, '=');
  std::string bytes(standard.size() / 4 * 3, '\0');
  if (EVP_DecodeBlock(reinterpret_cast<unsigned char*>(bytes.data()),
                      reinterpret_cast<const unsigned char*>(standard.data()),
                      static_cast<int>(standard.size())) < 0) {
    return std::nullopt;
  }
  bytes.resize(size);
  return bytes;
}

}  // namespace qualify
