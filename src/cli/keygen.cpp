#include <memory>

#include "command.hpp"
#include "keys.hpp"
#include "output.hpp"
#include "qualify/evidence/errors.hpp"
#include "qualify/runner/places.hpp"

namespace qualify::cli {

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
      throw evidence::InputError(file +
                                 " exists, and a key is never overwritten; name another file");
    }
    const evidence::PublicKey key = given->show && file.ends_with(".pub")
                                        ? read_public_key(file)
                                        : evidence::PrivateKey::load(file).public_key();
    print_result(key.id() + '\n');
    return success;
  };
}

}  // namespace qualify::cli
