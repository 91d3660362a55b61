#include <nlohmann/json.hpp>
#include <set>

#include "forms.hpp"

namespace qualify::campaign {
namespace {

// Stored digests rest on these, so they never change, whatever becomes of the keys.
const Json& format_1_defaults() {
  static const Json tables = parse_json(R"json({
  "campaign": {"seed": 1, "gate": [], "policy": {}, "require": {}, "restoration": {}, "snapshot": {}},
  "profile": {"exclusive": false, "token_budget": 4096, "temperature": 0, "ready_timeout": 900,
    "first_token_timeout": 300, "between_tokens_timeout": 60, "request_timeout": 1800,
    "stop_timeout": 120, "reclaim_page_cache": false, "reclaim_delay": 10},
  "gate": {"confidence": 0.95},
  "policy": {"identity": "observed"},
  "review": {"reviewers": 1},
  "require": {"combined": false, "routed": false, "vision": false},
  "restoration": {"baseline": true, "checks": ["smoke", "json"], "drain_timeout": 120},
  "snapshot": {"allow_oom_kills": false, "check": [], "files": [], "gpu_memory_tolerance": 0.1,
    "settle_timeout": 30},
  "check": {"expect": "up", "timeout": 10},
  "target": {"acquire_timeout": 1800, "repeats": 1, "shards": 1, "teardown_timeout": 300},
  "topology": {"roles": []},
  "step": {"routed": false, "stop_on_failure": false},
  "checklist": {"concurrency": 1, "repeats": 1},
  "capacity": {"diagnose": true, "ignore_eos": false, "prompt_tokens": 64, "requests": 100,
    "shared_prefix_tokens": 0, "warm_up": 2},
  "cases": {"concurrency": 1, "constrain": false, "grader": "exact", "repeats": 1, "stream": false,
    "tolerance": 0},
  "command": {"results": ["{out}/*.xml", "{out}/*.json", "{out}/*/results_*.json"], "timeout": 3600},
  "context": {"concurrency": 1, "image": false, "positions": [0, 50, 100], "repeats": 2},
  "fidelity": {"concurrency": 1, "max_tokens": 16, "prompts": 16, "top_logprobs": 10},
  "isolation": {"concurrency": 8, "rounds": 8},
  "replay": {"concurrency": 1, "constrain": true, "facts": "/facts", "logprobs": false, "repeats": 1,
    "proceed": ["proceed"], "route": "/route", "set": "selected", "stream": false},
  "soak": {"concurrency": 4, "duration": 60, "max_memory_growth": 2, "max_rate": 50,
    "max_slowdown": 3, "max_tokens": 128, "prompt_tokens": 256},
  "top_p": {"executor": "auto", "family_vocabulary": 131072, "forced": true, "ordinary": true,
    "mass_tolerance": 0.0001, "p": 0.95, "patch": "exact", "policy": "no_worse", "repeats": 1,
    "reproducers": 3, "seeds": [58231, 42], "shrink_time": 20, "sm_count": 188, "timeout": 300,
    "shapes": [[131072, 4], [131072, 64], [154856, 4], [154856, 64]], "stock": "split_stock"}
  })json");
  return tables;
}

void drop_repeats(Json& table, const Json& defaults) {
  for (const auto& [key, value] : defaults.items()) {
    if (table.contains(key) && table[key] == value) {
      table.erase(key);
    }
  }
}

// The keys of a profile that bear on a result, and are no part of its identity.
constexpr std::array keys_that_ask = {
    "token_budget", "first_token_timeout", "between_tokens_timeout", "request_timeout", "dialect",
    "headers",      "router_url",          "router_model",           "exclusive"};
// These say which server is meant. An observed identity says it better.
constexpr std::array keys_that_name = {"command", "start",    "env",   "files",       "container",
                                       "model",   "thinking", "top_p", "temperature", "body"};

Json terms_of(const LoadedCampaign& loaded, const Value& keys, const Profile& profile) {
  Json table = format_1_defaults()["profile"];
  table.update(profile_table(keys, profile).json());
  if (profile.role == Role::incumbent) {
    table.erase("exclusive");
  }
  const bool declared = loaded.campaign.declared_identity_suffices;
  Json terms = Json::object();
  const auto keep = [&](const char* key) {
    if (table.contains(key)) {
      terms[key] = table[key];
    }
  };
  std::ranges::for_each(keys_that_ask, keep);
  if (declared || profile.role != Role::candidate) {
    std::ranges::for_each(keys_that_name, keep);
  }
  if (declared) {
    keep("url");
  }
  return terms;
}

}  // namespace

Json lasting_form(Json written) {
  const Json& defaults = format_1_defaults();
  const auto in_one = [&](Json& parent, const char* key, const char* table) {
    if (parent.contains(key)) {
      drop_repeats(parent[key], defaults[table]);
    }
  };
  const auto in_each = [&](Json& parent, const char* key, const char* table) {
    if (parent.contains(key)) {
      std::ranges::for_each(parent[key], [&](Json& one) { drop_repeats(one, defaults[table]); });
    }
  };
  for (Json& step : written["step"]) {
    const std::string kind = step["kind"];
    drop_repeats(step, {{"id", kind}});
    drop_repeats(step, defaults.value(kind, defaults["checklist"]));
  }
  if (written.contains("policy")) {
    in_one(written["policy"], "review", "review");
  }
  if (written.contains("snapshot")) {
    in_each(written["snapshot"], "check", "check");
  }
  for (const char* key : {"policy", "require", "restoration", "snapshot"}) {
    in_one(written, key, key);
  }
  for (const char* key : {"gate", "step", "target", "topology"}) {
    in_each(written, key, key);
  }
  in_one(written, incumbent_name, "profile");
  in_one(written, candidate_name, "profile");
  in_each(written, "control", "profile");
  in_each(written, "variant", "profile");
  drop_repeats(written, defaults["campaign"]);
  return written;
}

std::string terms_digest(const LoadedCampaign& loaded, Terms of, const std::string& variant) {
  const Value& keys = of == Terms::with_defaults ? loaded.data : loaded.written;
  const Json campaign = of == Terms::with_defaults ? keys.json() : lasting_form(keys.json());
  Json terms = Json::object();
  for (const char* key : {"seed", "step", "gate", "require"}) {
    terms[key] = campaign.value(key, Json());
  }
  for (const char* key : {"accept", "new_model"}) {
    if (campaign.contains(key)) {
      terms[key] = campaign[key];
    }
  }
  // Splitting a run into shards asks nothing else of it.
  for (Json& step : terms["step"]) {
    step.erase("shard");
  }
  if (of != Terms::of_format_1) {
    terms["seed"] = nullptr;
    std::ranges::for_each(terms["step"], [](Json& step) { step.erase("seeds"); });
  }
  // With no names, so that a variant meets the same terms when it is run again as the candidate.
  std::set<Json> candidates;
  for (const Profile& profile : loaded.campaign.profiles) {
    if (profile.role != Role::candidate) {
      terms["others"][profile.name] = terms_of(loaded, keys, profile);
    } else if (variant.empty() || profile.name == variant) {
      candidates.insert(terms_of(loaded, keys, profile));
    }
  }
  terms["candidates"] = candidates;
  return json_digest(terms);
}

std::set<std::string> format_1_terms(LoadedCampaign loaded, const std::string& variant) {
  constexpr int largest_common_seed = 128;
  std::set<std::string> all = {terms_digest(loaded, Terms::of_format_1, variant)};
  Json written = loaded.written.json();
  for (int seed = 0; seed <= largest_common_seed; ++seed) {
    written["seed"] = seed;
    loaded.written = Value(written);
    all.insert(terms_digest(loaded, Terms::of_format_1, variant));
  }
  return all;
}

}  // namespace qualify::campaign
