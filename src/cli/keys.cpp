#include <memory>

#include "command.hpp"
#include "options.hpp"
#include "qualify/base/errors.hpp"
#include "qualify/base/file.hpp"
#include "qualify/runner/places.hpp"

namespace qualify::cli {
namespace {

// Writes a new key, and its public half beside it with ".pub" added. False if the file exists.
bool create_key(const fs::path& file) {
  const bundle::PrivateKey key = bundle::PrivateKey::generate();
  if (!key.save_new(file)) {
    return false;
  }
  write_file(file.string() + ".pub", key.public_key().pem());
  print_message(fmt::format("Made the signing key {0}; reviewers need {0}.pub", file.string()));
  return true;
}

bundle::PublicKey read_public_key(const std::string& file) {
  constexpr std::size_t most_bytes = 65536;
  const std::string pem = read_text_file(file, most_bytes);
  try {
    return bundle::PublicKey::from_pem(pem);
  } catch (const InputError& error) {
    throw InputError("{} is {}; name the key's .pub file", file, error.what());
  }
}

}  // namespace

fs::path signing_key(const std::string& file) {
  fs::path path = file.empty() ? runner::default_key_file() : fs::path(file);
  if (!fs::exists(path)) {
    create_key(path);
  }
  return path;
}

std::vector<bundle::PublicKey> read_public_keys(const std::vector<std::string>& files) {
  return mapped(files, read_public_key);
}

std::function<int()> keygen_command(const Arguments& arguments) {
  struct Given {
    std::string file;
    bool show = false;
  };
  const auto given = std::make_shared<Given>();
  arguments.optional("FILE,-o,--out", given->file,
                     "Where to write it. By default, where `run` looks for one");
  arguments.flag("--show", given->show, "Make none: print the id of that key, or of a .pub file");

  return [given] {
    const std::string file =
        given->file.empty() ? runner::default_key_file().string() : given->file;
    if (!given->show && !create_key(file)) {
      throw InputError(file + " exists, and a key is never overwritten; name another file");
    }
    const bundle::PublicKey key = given->show && file.ends_with(".pub")
                                      ? read_public_key(file)
                                      : bundle::PrivateKey::load(file).public_key();
    print_result(key.id() + '\n');
    return success;
  };
}

}  // namespace qualify::cli
