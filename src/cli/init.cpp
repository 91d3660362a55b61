#include <memory>
#include <nlohmann/json.hpp>

#include "command.hpp"
#include "qualify/base/basics.hpp"
#include "qualify/base/errors.hpp"
#include "qualify/base/file.hpp"
#include "qualify/base/text.hpp"
#include "qualify/runner/check.hpp"

namespace qualify::cli {
namespace {

struct InitArguments {
  std::string file = "campaign.toml";
  std::string url;
  std::string candidate_url;
  std::string model;
  std::string api_key_env;
};

constexpr const char* starter_steps_and_gates =
    R"(# May the candidate replace the incumbent? `qualify schema --format markdown` lists every key.
step = [{ kind = "preflight" }, { kind = "cases" }, { id = "speed", kind = "capacity" }]
gate = [
  # A regression is a case that only the incumbent passes. A few come from noise alone.
  { metric = "preflight.regressions", at_most = 2 },
  { metric = "cases.regressions", at_most = 3 },
  { metric = "speed.regressions", at_most = 3 },
  { metric = "speed.decode_tok_s.p50", relative_to = "incumbent", at_least = 0.9 },
]
)";

// JSON's escapes are all TOML's too.
std::string toml_string(const std::string& text) {
  return json_line(Json(text));
}

std::string profile_table(std::string_view name, const runner::FirstLook& server,
                          const std::string& model, const std::string& api_key_env) {
  std::string table = fmt::format("\n[{}]{}{}\nurl = {}\n", name,
                                  server.dialect.empty() ? "" : "  # recognised as ",
                                  server.dialect, toml_string(server.url));
  if (!model.empty() || server.models.size() > 1) {
    table +=
        fmt::format("model = {}\n", toml_string(model.empty() ? server.models.front() : model));
  }
  if (!api_key_env.empty()) {
    table += fmt::format("api_key_env = {}\n", toml_string(api_key_env));
  }
  return table;
}

std::string starter_campaign(const InitArguments& given) {
  const runner::FirstLook incumbent =
      given.url.empty()
          ? runner::FirstLook{.url = "http://127.0.0.1:8000/v1", .process_visible = true}
          : runner::look_at_server(given.url, given.api_key_env);
  const bool has_candidate = !given.candidate_url.empty();
  const runner::FirstLook candidate =
      has_candidate ? runner::look_at_server(given.candidate_url, given.api_key_env) : incumbent;

  std::string text = starter_steps_and_gates;
  if (!incumbent.process_visible || !candidate.process_visible) {
    text += "policy.identity = \"declared\"  # a server's process cannot be seen from here\n";
  }
  text += profile_table("incumbent", incumbent, given.model, given.api_key_env);
  text +=
      profile_table("candidate", candidate, has_candidate ? "" : given.model, given.api_key_env);
  if (!has_candidate) {
    text +=
        R"(# That is the incumbent again, which only --smoke will run. Give the new one's url, or:
# command = ["llama-server", "-m", "new.gguf", "--port", "{port}"]
)";
  }
  return text;
}

}  // namespace

std::function<int()> init_command(const Arguments& arguments) {
  const auto given = std::make_shared<InitArguments>();
  arguments.optional("FILE,-o,--out", given->file, "The campaign to write");
  arguments.optional("--url", given->url, "The incumbent: a running server to fill it in from");
  arguments.optional("--model", given->model, "Its model. By default, the first that it lists");
  arguments.optional("--candidate-url", given->candidate_url,
                     "The candidate, if it is running too");
  arguments.optional("--api-key-env", given->api_key_env, "The variable that holds their API key");

  return [given] {
    if (given->file.find("://") != std::string::npos) {
      throw InputError("that is a server and not a file; write --url " + given->file);
    }
    if (fs::exists(given->file)) {
      throw InputError(given->file + " exists; name another file");
    }
    write_file(given->file, starter_campaign(*given));
    print_message(
        fmt::format("Wrote {0}. Next{1}:\n"
                    "  qualify check {0}        what it will cost, and what it can prove\n"
                    "  qualify run {0} --smoke  a few cases of each step\n"
                    "  qualify run {0}          the decision",
                    shell_line({given->file}),
                    given->candidate_url.empty() ? ", put your candidate in it, and then" : ""));
    return success;
  };
}

}  // namespace qualify::cli
