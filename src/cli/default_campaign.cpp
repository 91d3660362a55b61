#include "default_campaign.hpp"

#include "qualify/base/basics.hpp"
#include "qualify/base/errors.hpp"
#include "qualify/base/text.hpp"
#include "qualify/runner/first_look.hpp"

namespace qualify::cli {
namespace {

using bundle::Kinship;
using runner::FirstLook;

constexpr const char* embedding_steps = R"(step = [
  { kind = "surface" },
  { kind = "endpoints", checks = ["embeddings"], id = "vectors" },
  { kind = "endpoints" },
]
restoration.checks = ["embedding"]
)";

// In this order the first step that differs names the cause: none is disturbed by a later one's.
constexpr const char* chat_steps = R"(step = [
  {{ kind = "surface" }},
  {{ kind = "rendering" }},
  {{ kind = "sampler" }},
  {}
  {{ kind = "parameters" }},
  {{ kind = "endpoints" }},
  {{ kind = "features" }},
  {{ kind = "speed"{} }},{}
]
)";

// A difference up to a gate's floor is none, so that 2 ms against 3 does not block.
constexpr const char* speed_gates = R"(gate = [
  { metric = "speed.regressions", at_most = 0 },
  { metric = "speed.burst_share", relative_to = "incumbent", at_most = 2, floor = 0.5 },
  { metric = "speed.ttft_ms", relative_to = "incumbent", at_most = 1.3, floor = 15 },
  { metric = "speed.token_ms", relative_to = "incumbent", at_most = 1.15, floor = 0.3 },
  { metric = "speed.long_ttft_ms", relative_to = "incumbent", at_most = 1.3, floor = 30 },
  { metric = "speed.stall_ms", relative_to = "incumbent", at_most = 2, floor = 50 },
  { metric = "speed.follow_up_ttft_ms", relative_to = "incumbent", at_most = 1.5, floor = 30 },
  { metric = "speed.load_token_ms", relative_to = "incumbent", at_most = 1.2, floor = 0.3 },
)";
constexpr const char* growth_gate =
    R"(  { metric = "speed.growth_kib", relative_to = "incumbent", at_most = 2, floor = 64 },
)";

// An engine that fills the GPU whatever it loads shows a change in what its cache can hold.
constexpr const char* cache_gate =
    R"(  { metric = "memory.kv_tokens", relative_to = "incumbent", at_least = 0.9 },
)";

std::string steps_for(const FirstLook& incumbent, const FirstLook& candidate, bool new_model,
                      const std::string& traffic) {
  if (incumbent.only_embeds && !traffic.empty()) {
    throw InputError("--traffic takes chat requests, and the incumbent serves only embeddings");
  }
  if (incumbent.only_embeds) {
    return embedding_steps;
  }
  const char* own_cases = R"(# { kind = "cases", file = "your-questions.jsonl" },)";
  const std::string traffic_step =
      traffic.empty()
          ? ""
          : fmt::format("\n  {{ kind = \"traffic\", file = {} }},", json_string(traffic));
  const bool has_few_slots = is_listed(incumbent.dialect, "llama-server ollama");
  return fmt::format(chat_steps, new_model ? own_cases : R"({ kind = "fidelity", prompts = 6 },)",
                     has_few_slots ? ", concurrency = 4" : "", traffic_step) +
         speed_gates + (incumbent.process_visible && candidate.process_visible ? growth_gate : "") +
         (incumbent.identity.kv_tokens && candidate.identity.kv_tokens ? cache_gate : "") + "]\n";
}

std::string what_was_chosen(Kinship kinship, const FirstLook& incumbent,
                            const FirstLook& candidate) {
  const auto format_of = [](const FirstLook& server) {
    return joined(server.identity.weight_format.names, " ");
  };
  if (incumbent.only_embeds) {
    return "The incumbent serves embeddings alone, so the candidate must give the same vectors.";
  }
  switch (kinship) {
    case Kinship::same_weights:
      return "The two have the same weights, so they are compared token by token.";
    case Kinship::other_precision:
      return fmt::format(
          "The candidate is taken for the same model in another precision ({} in place of {}).\n"
          "They are compared token by token, and it must be nearly lossless.",
          format_of(candidate), format_of(incumbent));
    case Kinship::other_model:
      return "The candidate is taken for a new model, since its weights differ in more than their "
             "precision.\nIt cannot be compared token by token, so it needs your own "
             "cases or traffic.";
    default:
      return "The weights of the two were not both seen, so the candidate is taken for the same "
             "model.\nIf it is another, set new_model = true in the file that `qualify init` "
             "writes.";
  }
}

// JSON's escapes are all TOML's too.
std::string profile_table(std::string_view name, const FirstLook& server,
                          const std::string& api_key_env) {
  std::string table = fmt::format(
      "\n[{}]{}{}\n", name, server.dialect.empty() ? "" : "  # recognised as ", server.dialect);
  if (!server.url.empty()) {
    table += fmt::format("url = {}\n", json_string(server.url));
  }
  if (!server.model.empty() && server.models != std::vector{server.model}) {
    table += fmt::format("model = {}\n", json_string(server.model));
  }
  if (!api_key_env.empty()) {
    table += fmt::format("api_key_env = {}\n", json_string(api_key_env));
  }
  return table;
}

}  // namespace

void DefaultCampaign::declare(const Arguments& arguments) {
  arguments.optional("--url", url, "The incumbent: a running server");
  arguments.optional("--model", model,
                     "The incumbent's model. By default, the first that it lists");
  arguments.optional("--api-key-env", api_key_env, "The variable that holds the API key");
  arguments.if_given("--traffic", traffic, "A log of your own requests, to compare the two on");
  if (!is_recording) {
    arguments.optional("--candidate-url", candidate_url, "The candidate, if it is running too");
    change.declare(arguments);
    arguments.if_given("--baseline", baseline,
                       "A recording, or an earlier run, in the place of the incumbent");
    arguments.repeated("--accept", accepted, "A difference that is meant, as a refusal names it");
  }
}

bool DefaultCampaign::is_asked_for() const {
  return !(url + model + api_key_env + traffic + change.stop + change.start).empty() ||
         !accepted.empty() || has_candidate();
}

runner::FirstLook DefaultCampaign::look_at_incumbent() const {
  if (baseline.empty()) {
    return url.empty() ? FirstLook{.url = "http://127.0.0.1:8000/v1",
                                   .model = model,
                                   .process_visible = true}
                       : runner::look_at_server(url, api_key_env, model, true);
  }
  if (!url.empty() || !traffic.empty() || candidate_url.empty()) {
    throw InputError(
        "--baseline goes with --candidate-url. It takes the place of --url, and brings the "
        "traffic that it was recorded with");
  }
  FirstLook recorded = runner::look_at_baseline(baseline);
  recorded.model = model.empty() ? recorded.model : model;
  return recorded;
}

TriedCopy DefaultCampaign::make_candidate(const FirstLook& incumbent) const {
  if (!change.is_asked_for()) {
    return {candidate_url.empty()
                ? incumbent
                : runner::look_at_server(candidate_url, api_key_env, incumbent.model, false)};
  }
  TriedCopy copy = change.apply_to(incumbent);
  if (!copy.no_room.empty() && !is_for_later) {
    throw InputError("nothing was started, since " + copy.no_room);
  }
  if (!copy.no_room.empty()) {
    print_error("", copy.no_room);
  }
  return copy;
}

std::string DefaultCampaign::text() const {
  if (change.is_asked_for() ? url.empty() || !(candidate_url + baseline).empty()
                            : !(change.stop + change.start).empty()) {
    throw InputError(
        "--try and --without make the candidate from the server at --url. They take the place of "
        "--candidate-url and --baseline, and --stop and --start go only with them");
  }
  const FirstLook incumbent = look_at_incumbent();
  const TriedCopy copy = make_candidate(incumbent);
  const FirstLook& candidate = copy.look;
  const Kinship kinship =
      has_candidate() ? bundle::kinship(incumbent.identity, candidate.identity) : Kinship::unknown;

  std::string toml =
      "# May the candidate replace the incumbent? `qualify schema --format markdown` lists every "
      "key.\n";
  if (has_candidate()) {
    const std::string choice = what_was_chosen(kinship, incumbent, candidate);
    print_message(choice);
    for (const std::string& line : split(choice, '\n')) {
      toml += fmt::format("# {}\n", line);
    }
  }
  const bool sees_processes = incumbent.process_visible && candidate.process_visible;
  const bool new_model = kinship == Kinship::other_model;
  // The campaign is kept elsewhere, so its paths are whole.
  const auto whole = [](const std::string& path) {
    return path.empty() ? "" : fs::absolute(path).lexically_normal().string();
  };
  toml += baseline.empty()
              ? "budget = \"10m\"\n" + steps_for(incumbent, candidate, new_model, whole(traffic))
              : "# The steps and the gates are those of the baseline.\n";
  toml += new_model ? "new_model = true\n" : "";
  if (!accepted.empty()) {
    toml += fmt::format("accept = [{}]\n", joined(mapped(accepted, json_string), ", "));
  }
  if (!sees_processes) {
    toml += "policy.identity = \"declared\"  # a server's process cannot be seen from here\n";
  }
  toml += baseline.empty()
              ? profile_table("incumbent", incumbent, api_key_env) + copy.incumbent_keys
              : fmt::format("\n[incumbent]\nbaseline = {}\n", json_string(whole(baseline)));
  toml += profile_table("candidate", candidate, api_key_env) + copy.candidate_keys;
  if (!has_candidate() && !is_recording) {
    toml +=
        R"(# That is the incumbent again, which only --smoke will run. Give the new one's url, or:
# command = ["llama-server", "-m", "new.gguf", "--port", "{port}"]
)";
  }
  return toml;
}

}  // namespace qualify::cli
