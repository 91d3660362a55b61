#include "campaign_keys.hpp"

#include <algorithm>

#include "qualify/campaign/targets.hpp"

namespace qualify::campaign {
namespace {

Shape profile_shape() {
  return shape::table({
      {"url", shape::text(), "The server's API, such as `http://127.0.0.1:8000/v1`."},
      {"command", shape::command(),
       "A server for qualify to start and stop. `{port}` stands for a free port."},
      {"start", shape::command(), "Starts the service at `url`. It may return or keep running."},
      {"stop", shape::command(), "Stops the service at `url`."},
      {"env", shape::map(shape::text()), "Added to the environment of those commands."},
      {"container", shape::text(),
       "The Docker or Podman container that serves; or, with `identity_command`, which of a "
       "pod's."},
      {"identity_command", shape::command(),
       "Prints the server's container as JSON, as `kubectl get pods -o json` or `docker inspect` "
       "do."},
      {"log_command", shape::command(),
       "Prints a service's log from `{since}`, in Unix seconds, to explain a start that fails. For "
       "a "
       "`container`, the engine is asked by default."},
      {"mounts", shape::map(shape::path()),
       "For a path in the container, where this host sees the same files."},
      {"gpu_memory_fraction", shape::number(0.01, 1),
       "The share of a GPU's memory that must be free for the server to be started."},
      {"reclaim_page_cache", shape::boolean(),
       "Once qualify has started it and it is idle, drop its `files` from the page cache.",
       "false"},
      {"reclaim_delay", shape::duration(), "From that until memory and health are checked.",
       R"("10s")"},
      {"model", shape::text(), "The model to ask for. Optional when the server lists one."},
      {"router_url", shape::text(),
       "The API of the router in front of it, for steps with `routed = true`."},
      {"router_model", shape::text(),
       "The name by which the router knows it. By default, its own."},
      {"files", shape::list(shape::path(), 0),
       "Weights and other files or folders that belong to the identity."},
      {"api_key_env", shape::text(), "The environment variable that holds the API key."},
      {"headers", shape::map(shape::text()), "Extra HTTP headers."},
      {"body", shape::any(), "Extra fields for each request. A step's own fields win."},
      {"ca_file", shape::path(), "Certificates to trust for HTTPS, in place of the system's."},
      {"dialect",
       shape::choice({"openai", "vllm", "sglang", "llama-server", "ollama", "tensorrt-llm"}),
       "The kind of server. By default it is recognised."},
      {"thinking", shape::boolean(), "Turns thinking on or off. By default the server decides."},
      {"token_budget", shape::integer(1, 1e7),
       "The most tokens for one graded answer, thinking included.", "4096"},
      {"temperature", shape::number(0, 10), "The sampling temperature.", "0"},
      {"top_p", shape::number(1e-9, 1), "The sampling `top_p`. By default it is not sent."},
      {"ready_timeout", shape::duration(), "From the start until the server is ready.", R"("15m")"},
      {"first_token_timeout", shape::duration(), "From a request to its first token.", R"("5m")"},
      {"between_tokens_timeout", shape::duration(), "From one token to the next.", R"("60s")"},
      {"request_timeout", shape::duration(), "For a whole request.", R"("30m")"},
      {"stop_timeout", shape::duration(),
       "For `stop` to close the port, or for a `command` to end before it is killed.", R"("2m")"},
  });
}

Shape incumbent_shape() {
  Shape profile = profile_shape();
  profile.keys.push_back(
      {"baseline", shape::path(),
       "A recording, or an earlier run, whose answers stand for the incumbent's. "
       "A campaign with no `step` then takes its steps and gates."});
  profile.keys.push_back(
      {"close", shape::command(), "Takes it out of its router, before it is drained and stopped."});
  profile.keys.push_back(
      {"open", shape::command(), "Puts it back in, once it has been started and checked."});
  return profile;
}

Shape challenger_shape() {
  Shape profile = profile_shape();
  profile.keys.push_back({"exclusive", shape::boolean(),
                          "It needs the incumbent stopped first. Not for the incumbent itself.",
                          "false"});
  profile.keys.push_back(
      {"inherit", shape::boolean(),
       "Runs `command` as the incumbent's process runs: in its folder, as its user, with its "
       "variables and limits. `***` stands for its key."});
  profile.keys.push_back(
      {"unset", shape::list(shape::text()), "Variables that it does not `inherit`."});
  profile.keys.push_back({"close", shape::command(),
                          "For `switch`, where it has an address of its own: takes it out of "
                          "the router."});
  profile.keys.push_back({"open", shape::command(), "Puts it in."});
  return profile;
}

Shape variant_shape() {
  Shape profile = challenger_shape();
  profile.keys.push_back(required_key("name", shape::name(), "Names its column and its decision."));
  profile.keys.push_back({"args", shape::command(), "Added to the end of `command`."});
  return profile;
}

Shape snapshot_shape() {
  const Shape check = shape::table({
      required_key("name", shape::name(), "Names the check in the decision."),
      {"command", shape::command(), "It is up if this exits with 0."},
      {"url", shape::text(), "It is up if a GET of this gives 2xx, and absent if nothing listens."},
      {"expect", shape::choice({"up", "absent"}), "What must hold before the trial and after it.",
       R"("up")"},
      {"timeout", shape::duration(), "For one try.", R"("10s")"},
  });
  return shape::table({
      {"files", shape::list(shape::path(), 0), "Configuration files that must end as they began.",
       "[]"},
      {"check", shape::list(check, 0), "Routers and neighbours that must be up, or absent.", "[]"},
      {"gpu_memory_tolerance", shape::number(0, 1),
       "How far the memory in use on one of the incumbent's GPUs may move, as a share of that "
       "GPU's.",
       "0.1"},
      {"allow_oom_kills", shape::boolean(),
       "Whether the kernel may kill processes for want of memory during the trial.", "false"},
      {"settle_timeout", shape::duration(),
       "How long these may take to be as they were, once the incumbent is back.", R"("30s")"},
  });
}

Shape topology_shape() {
  return shape::map(shape::table({
      required_key("host", shape::text(), "Its host name or address."),
      {"roles", shape::list(shape::choice({"evaluation", "serving"}), 0),
       "`evaluation`: qualify runs there. `serving`: profiles may be served there.", "[]"},
  }));
}

Shape gate_shape() {
  return shape::table({
      required_key("metric", shape::label(), "The candidate's metric, as `STEP.NAME`."),
      {"relative_to", shape::name(), "A profile. The limits then apply to the ratio to its value."},
      {"at_least", shape::number(-1e15, 1e15), "The lowest value that passes."},
      {"at_most", shape::number(-1e15, 1e15), "The highest value that passes."},
      {"confidence", shape::number(0.8, 0.9999),
       "Of the one-sided bound that a relative gate must clear.", "0.95"},
      {"floor", shape::number(0, 1e15),
       "In the metric's own unit. A relative gate takes a difference up to this for none."},
      {"margin", shape::number(0, 0.5),
       "The share by which a relative gate widens its bounds for noise between launches, where its "
       "step has no fixed count: 0.055 by default."},
  });
}

Shape require_shape() {
  return shape::table({
      {"context_tokens", shape::integer(1, 1e9), "A `context` step passes at this length."},
      {"vision", shape::boolean(), "A step with images passes.", "false"},
      {"combined", shape::boolean(), "Those two hold in the same request.", "false"},
      {"routed", shape::boolean(), "A step with `routed = true` passes.", "false"},
      {"weights", shape::name(),
       "The weights are complete and of this format, such as `gguf`, `Q8_0`, `bf16` or `awq`."},
      {"runtime_sha256", shape::one_or_list(shape::name()),
       "An executable or library of the candidate has each of these digests."},
  });
}

Shape policy_shape() {
  Shape policy = shape::table({
      {"identity", shape::choice({"observed", "declared"}),
       "`declared` lets a server pass whose process cannot be seen, such as a remote one.",
       R"("observed")"},
      {"self_comparison", shape::boolean(),
       "Lets one server be both the incumbent and the candidate, as when measuring noise."},
  });
  append(policy.keys, trust_policy_keys());
  return policy;
}

Shape restoration_shape(const StepKinds& kinds) {
  const std::vector<Key>& preflight = find_kind(kinds, "preflight")->keys;
  return shape::table({
      {"checks", std::ranges::find(preflight, "checks", &Key::name)->shape,
       "The preflight checks that the incumbent answers before and after the trial.",
       R"(["smoke", "json"])"},
      {"baseline", shape::boolean(), "Whether to ask them before the trial too.", "true"},
      {"restart_time", shape::duration(),
       "The part of `max_downtime` that is kept for stopping the candidate and starting the "
       "incumbent. By default, a quarter."},
      {"drain_timeout", shape::duration(),
       "How long to wait for the incumbent to fall idle, before it is stopped and once it is back.",
       R"("2m")"},
  });
}

}  // namespace

Shape campaign_shape(const StepKinds& kinds) {
  return shape::table({
      {"$schema", shape::text(), "For editors. qualify ignores it."},
      {"name", shape::label(), "Names the campaign's runs. By default, the file's name."},
      {"seed", shape::integer(0, shape::max_exact_integer), "Chooses the generated cases.", "1"},
      {"budget", shape::duration(),
       "The longest that the run may take, restoration aside. It then also ends soon after a gate "
       "has failed."},
      {"max_downtime", shape::duration(),
       "The longest that the incumbent may be down. The trial spends it as it does a budget."},
      {"incumbent", incumbent_shape(), "The profile that serves today."},
      {"candidate", challenger_shape(), "The profile that would replace it."},
      {"variant", shape::list(variant_shape(), 1, 100),
       "Several candidates, each with a decision. `[candidate]` then holds the keys that they "
       "share."},
      {"control", shape::map(challenger_shape()), "More profiles to compare with, by name."},
      target_key(),
      required_key("step", shape::list({Type::step}), "What to run, in order."),
      {"gate", shape::list(gate_shape(), 0), "Limits that the candidate's metrics must keep.",
       "[]"},
      {"accept", shape::one_or_list(shape::label()),
       "Differences from the incumbent that are meant, as `STEP.NAME`, or all those of a `STEP`."},
      {"new_model", shape::boolean(),
       "The candidate is another model. Its tokens are not compared, and it must pass a step with "
       "your own cases."},
      {"require", require_shape(), "Claims about the candidate that the evidence must support.",
       "{}"},
      {"policy", policy_shape(), "What the decision accepts.", "{}"},
      {"restoration", restoration_shape(kinds), "How the incumbent is checked.", "{}"},
      {"snapshot", snapshot_shape(), "What else must be left as it was found.", "{}"},
      {"topology", topology_shape(), "Hosts by name, and their roles."},
      {"resources", shape::one_or_list(shape::name()),
       "Names, such as `gpu0`, that only one campaign on this machine may hold at a time."},
  });
}

std::vector<Key> step_keys(const StepKind& kind) {
  std::vector<Key> keys = {
      required_key("kind", shape::choice({kind.name}), "The kind of step."),
      {"id", shape::name(), "Names the step and its metrics.", '"' + kind.name + '"'},
  };
  if (kind.subject != Subject::kernels) {
    keys.push_back(
        {"profiles", shape::one_or_list(shape::name()),
         kind.subject == Subject::candidate
             ? "The profiles to probe. By default, the candidate."
             : "The profiles to probe. By default all, unless its kind probes the candidate."});
    keys.push_back({"routed", shape::boolean(),
                    "Sends the requests to each profile's `router_url`.", "false"});
    keys.push_back({"stop_on_failure", shape::boolean(),
                    "The candidate's first failed attempt ends the trial.", "false"});
  }
  append(keys, kind.keys);
  return keys;
}

}  // namespace qualify::campaign
