// SHA-256, always as 64 lower-case hex digits so that `sha256sum` can check it.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>

struct evp_md_ctx_st;

namespace qualify {

class Sha256 {
 public:
  Sha256();
  void update(std::string_view bytes);
  // The digest of everything given so far. More may be added afterwards.
  std::string hex() const;

 private:
  std::unique_ptr<evp_md_ctx_st, void (*)(evp_md_ctx_st*)> context_;
};

std::string sha256(std::string_view bytes);

inline bool is_sha256(std::string_view text) {
  return text.size() == 64 && text.find_first_not_of("0123456789abcdef") == std::string_view::npos;
}

// Stands in for a private value in a public file. Equal values under one salt commit alike, and
// without the salt a guess cannot be tested.
std::string commitment(std::string_view salt, std::string_view value);

std::string to_hex(std::string_view bytes);
std::string to_base64(std::string_view bytes);

// Takes the standard and the URL-safe alphabet, padded or not, as DSSE requires of a verifier.
std::optional<std::string> from_base64(std::string_view text);

}  // namespace qualify
