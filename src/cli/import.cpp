#include "qualify/import/import.hpp"

#include <fmt/core.h>

#include <memory>

#include "command.hpp"
#include "options.hpp"
#include "qualify/base/digest.hpp"
#include "qualify/base/errors.hpp"
#include "qualify/base/text.hpp"
#include "qualify/host/machine.hpp"
#include "qualify/host/observe.hpp"
#include "qualify/runner/places.hpp"

namespace qualify::cli {
namespace {

struct ImportArguments {
  std::vector<std::string> files;
  std::vector<std::string> incumbent;
  std::vector<std::string> controls;
  std::string out;
  std::string name = "imported";
  std::string key;
  std::string format;
};

imports::ImportRequest request_from(const ImportArguments& given) {
  if (given.files.empty()) {
    throw InputError("name the candidate's result files");
  }
  imports::ImportRequest request{.name = given.name, .out = given.out};
  request.files[campaign::candidate_name] = {given.files.begin(), given.files.end()};
  for (const std::string& file : given.incumbent) {
    request.files[campaign::incumbent_name].emplace_back(file);
  }
  for (const std::string& control : given.controls) {
    const std::string name = control.substr(0, control.find_first_of("=/."));
    if (name.empty() || !control.starts_with(fmt::format("{}=", name)) ||
        name == campaign::candidate_name || name == campaign::incumbent_name) {
      throw InputError("write --control NAME=FILE, with a plain name of its own");
    }
    request.files[name].emplace_back(control.substr(name.size() + 1));
  }
  request.run = {to_hex(bundle::random_bytes(16)), host::timestamp(),
                 host::own_executable({runner::digest_cache_file()})};
  return request;
}

}  // namespace

std::function<int()> import_command(const Arguments& arguments) {
  const auto given = std::make_shared<ImportArguments>();
  arguments.repeated("FILE", given->files,
                     "The candidate's results: anvil-serving, GuideLLM, AIPerf, vLLM or lm-eval");
  arguments.required("-o,--out", given->out, "The bundle to make");
  arguments.repeated("--incumbent", given->incumbent, "A file of the incumbent's results");
  arguments.repeated("--control", given->controls, "NAME=FILE: results of one more profile");
  arguments.optional("--name", given->name, "What to call the campaign");
  arguments.optional("--key", given->key, "The signing key. By default, your own");
  arguments.format(given->format, {"text", "json"});

  return [given] {
    const imports::ImportRequest request = request_from(*given);
    const imports::Import done =
        imports::import_files(request, bundle::PrivateKey::load(signing_key(given->key)));
    for (const std::string& warning : done.warnings) {
      print_message(warning);
    }
    print_result(given->format == "json" ? imports::import_json(done) : imports::import_text(done));
    print_message("Imported, with its identity unbound. For its figures: " +
                  shell_line({"qualify", "gate", given->out}));
    return success;
  };
}

}  // namespace qualify::cli
