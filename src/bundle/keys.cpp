#include "qualify/bundle/keys.hpp"

#include <openssl/evp.h>
#include <openssl/pem.h>
#include <openssl/rand.h>
#include <unistd.h>

#include "qualify/base/digest.hpp"
#include "qualify/base/errors.hpp"
#include "qualify/base/file.hpp"

namespace qualify::bundle {
namespace {

using Bio = std::unique_ptr<BIO, decltype(&BIO_free)>;
using SignatureContext = std::unique_ptr<EVP_MD_CTX, decltype(&EVP_MD_CTX_free)>;

constexpr std::size_t seed_bytes = 32;
constexpr std::size_t signature_bytes = 64;
constexpr std::size_t max_key_file_bytes = 65536;

const unsigned char* as_bytes(std::string_view text) {
  return reinterpret_cast<const unsigned char*>(text.data());
}

unsigned char* as_writable_bytes(std::string& text) {
  return reinterpret_cast<unsigned char*>(text.data());
}

// Takes ownership. Null unless the key is Ed25519.
std::shared_ptr<EVP_PKEY> own_ed25519(EVP_PKEY* key) {
  std::shared_ptr<EVP_PKEY> owned(key, EVP_PKEY_free);
  return key != nullptr && EVP_PKEY_get_id(key) == EVP_PKEY_ED25519 ? owned : nullptr;
}

Bio reader_of(std::string_view text) {
  return {BIO_new_mem_buf(text.data(), static_cast<int>(text.size())), BIO_free};
}

std::string text_written_to(const Bio& bio) {
  char* data = nullptr;
  const long size = BIO_get_mem_data(bio.get(), &data);
  return {data, static_cast<std::size_t>(size)};
}

// Without this, OpenSSL would stop at the terminal to ask for an encrypted key's passphrase.
int no_passphrase(char*, int, int, void*) {
  return -1;
}

}  // namespace

PublicKey PublicKey::from_pem(std::string_view pem) {
  auto key =
      own_ed25519(PEM_read_bio_PUBKEY(reader_of(pem).get(), nullptr, no_passphrase, nullptr));
  if (!key) {
    throw InputError("not an Ed25519 public key in PEM form");
  }
  return PublicKey(std::move(key));
}

std::string PublicKey::pem() const {
  const Bio bio(BIO_new(BIO_s_mem()), BIO_free);
  PEM_write_bio_PUBKEY(bio.get(), key_.get());
  return text_written_to(bio);
}

std::string PublicKey::id() const {
  std::string raw(seed_bytes, '\0');
  std::size_t size = raw.size();
  EVP_PKEY_get_raw_public_key(key_.get(), as_writable_bytes(raw), &size);
  return sha256(raw);
}

bool PublicKey::verifies(std::string_view message, std::string_view signature) const {
  const SignatureContext context(EVP_MD_CTX_new(), EVP_MD_CTX_free);
  return EVP_DigestVerifyInit(context.get(), nullptr, nullptr, nullptr, key_.get()) == 1 &&
         EVP_DigestVerify(context.get(), as_bytes(signature), signature.size(), as_bytes(message),
                          message.size()) == 1;
}

PrivateKey PrivateKey::generate() {
  return from_seed(random_bytes(seed_bytes));
}

PrivateKey PrivateKey::from_seed(std::string_view seed) {
  auto key = own_ed25519(
      EVP_PKEY_new_raw_private_key(EVP_PKEY_ED25519, nullptr, as_bytes(seed), seed.size()));
  if (!key) {
    throw std::runtime_error("OpenSSL cannot make an Ed25519 key");
  }
  return PrivateKey(std::move(key));
}

PrivateKey PrivateKey::load(const fs::path& path) {
  const std::string pem = read_text_file(path, max_key_file_bytes);
  auto key =
      own_ed25519(PEM_read_bio_PrivateKey(reader_of(pem).get(), nullptr, no_passphrase, nullptr));
  if (!key) {
    throw InputError(
        "{} is not an unencrypted Ed25519 private key in PEM form; make one with `qualify keygen`",
        path.string());
  }
  return PrivateKey(std::move(key));
}

bool PrivateKey::save_new(const fs::path& path) const {
  const Bio bio(BIO_new(BIO_s_mem()), BIO_free);
  PEM_write_bio_PrivateKey(bio.get(), key_.get(), nullptr, nullptr, 0, nullptr, nullptr);

  // A link, unlike a rename, never replaces: of two first runs at once, one key wins for both.
  const fs::path staged = path.string() + "." + to_hex(random_bytes(4));
  write_file(staged, text_written_to(bio), 0600);
  const int cause = ::link(staged.c_str(), path.c_str()) == 0 ? 0 : errno;
  fs::remove(staged);
  if (cause != 0 && cause != EEXIST) {
    fail_to("create", path, cause);
  }
  sync_folder(fs::absolute(path).parent_path());
  return cause == 0;
}

std::string PrivateKey::sign(std::string_view message) const {
  const SignatureContext context(EVP_MD_CTX_new(), EVP_MD_CTX_free);
  std::string signature(signature_bytes, '\0');
  std::size_t size = signature.size();
  if (EVP_DigestSignInit(context.get(), nullptr, nullptr, nullptr, key_.get()) != 1 ||
      EVP_DigestSign(context.get(), as_writable_bytes(signature), &size, as_bytes(message),
                     message.size()) != 1) {
    throw std::runtime_error("OpenSSL cannot sign with Ed25519");
  }
  return signature;
}

std::string random_bytes(std::size_t count) {
  std::string bytes(count, '\0');
  if (RAND_bytes(as_writable_bytes(bytes), static_cast<int>(count)) != 1) {
    throw std::runtime_error("OpenSSL has no source of random bytes");
  }
  return bytes;
}

}  // namespace qualify::bundle
