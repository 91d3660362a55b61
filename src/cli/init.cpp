#include <fmt/format.h>

#include <memory>
#include <nlohmann/json.hpp>

#include "command.hpp"
#include "output.hpp"
#include "qualify/evidence/errors.hpp"
#include "qualify/evidence/file.hpp"
#include "qualify/runner/survey.hpp"

namespace qualify::cli {
namespace {

struct InitArguments {
  std::string file = "campaign.toml";
  std::string url;
  std::string model;
  std::string api_key_env;
};

// JSON's escapes are all TOML's too.
std::string toml_string(const std::string& text) {
  return nlohmann::json(text).dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
}

std::string server_keys(const InitArguments& given, const runner::Surveyed& server) {
  std::string keys = fmt::format("url = {}\n", toml_string(server.url));
  if (!given.model.empty() || server.models.size() > 1) {
    keys += fmt::format("model = {}\n",
                        toml_string(given.model.empty() ? server.models.front() : given.model));
  }
  if (!given.api_key_env.empty()) {
    keys += fmt::format("api_key_env = {}\n", toml_string(given.api_key_env));
  }
  return keys;
}

std::string starter_campaign(const InitArguments& given, const runner::Surveyed& server) {
  return fmt::format(
      R"(# May the candidate replace the incumbent? `qualify schema --format markdown` lists every key.
step = [{{ kind = "preflight" }}, {{ kind = "cases" }}, {{ id = "speed", kind = "capacity" }}]
gate = [
  # A regression is a case that only the incumbent passes. A few come from noise alone.
  {{ metric = "preflight.regressions", at_most = 2 }},
  {{ metric = "cases.regressions", at_most = 3 }},
  {{ metric = "speed.regressions", at_most = 3 }},
  {{ metric = "speed.decode_tok_s.p50", relative_to = "incumbent", at_least = 0.9 }},
]
{}
[incumbent]{}
{}
[candidate]  # the same server, for now: give the new one's url, or the command that starts it
{}# command = ["llama-server", "-m", "new.gguf", "--port", "{{port}}"]
)",
      server.process_visible
          ? ""
          : "policy.identity = \"declared\"  # the server's process cannot be seen from here\n",
      server.dialect.empty() ? "" : "  # recognised as " + server.dialect,
      server_keys(given, server), server_keys(given, server));
}

}  // namespace

std::function<int()> init_command(const Arguments& arguments) {
  const auto given = std::make_shared<InitArguments>();
  arguments.optional("FILE,-o,--out", given->file, "The campaign to write");
  arguments.optional("--url", given->url, "A running server to fill it in from");
  arguments.optional("--model", given->model, "Its model. By default, the first that it lists");
  arguments.optional("--api-key-env", given->api_key_env, "The variable that holds its API key");

  return [given] {
    if (std::filesystem::exists(given->file)) {
      throw evidence::InputError(given->file + " exists; name another file");
    }
    const runner::Surveyed server =
        given->url.empty()
            ? runner::Surveyed{.url = "http://127.0.0.1:8000/v1", .process_visible = true}
            : runner::survey_server(given->url, given->api_key_env);
    evidence::write_file(given->file, starter_campaign(*given, server));
    print_message(
        fmt::format("Wrote {0}. Next: qualify check {0}, then qualify run {0}", given->file));
    return success;
  };
}

}  // namespace qualify::cli
