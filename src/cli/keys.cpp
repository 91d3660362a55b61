#include "keys.hpp"

#include <fmt/core.h>

#include "output.hpp"
#include "qualify/evidence/errors.hpp"
#include "qualify/evidence/file.hpp"
#include "qualify/runner/places.hpp"

namespace qualify::cli {

bool create_key(const std::filesystem::path& file) {
  const evidence::PrivateKey key = evidence::PrivateKey::generate();
  if (!key.save_new(file)) {
    return false;
  }
  evidence::write_file(file.string() + ".pub", key.public_key().pem());
  print_message(fmt::format("Made the signing key {0}; reviewers need {0}.pub", file.string()));
  return true;
}

std::filesystem::path signing_key(const std::string& file) {
  std::filesystem::path path =
      file.empty() ? runner::default_key_file() : std::filesystem::path(file);
  if (!std::filesystem::exists(path)) {
    create_key(path);
  }
  return path;
}

evidence::PublicKey read_public_key(const std::string& file) {
  constexpr std::size_t most_bytes = 65536;
  try {
    return evidence::PublicKey::from_pem(evidence::read_file(file, most_bytes));
  } catch (const evidence::InputError& error) {
    throw evidence::InputError(
        fmt::format("{} is {}; name the key's .pub file", file, error.what()));
  }
}

}  // namespace qualify::cli
