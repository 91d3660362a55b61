#include <memory>

#include "command.hpp"
#include "keys.hpp"
#include "output.hpp"
#include "qualify/evidence/errors.hpp"
#include "qualify/runner/places.hpp"

namespace qualify::cli {

std::function<int()> keygen_command(const Arguments& arguments) {
  const auto given = std::make_shared<std::string>();
  arguments.optional("FILE,-o,--out", *given,
                     "Where to write it. By default, where `run` looks for one");

  return [given] {
    const std::string file = given->empty() ? runner::default_key_file().string() : *given;
    if (!create_key(file)) {
      throw evidence::InputError(file +
                                 " exists, and a key is never overwritten; name another file");
    }
    print_result(evidence::PrivateKey::load(file).public_key().id() + '\n');
    return success;
  };
}

}  // namespace qualify::cli
