#include "typed.hpp"

#include <algorithm>
#include <nlohmann/json.hpp>
#include <set>

#include "schema/campaign_keys.hpp"
#include "schema/conform.hpp"

namespace qualify::campaign {
namespace {

Launch launch_of(const Value& table) {
  if (table["baseline"].present()) {
    return Launch::recorded;
  }
  if (table["command"].present()) {
    return Launch::child;
  }
  return table["start"].present() ? Launch::service : Launch::attached;
}

// A plan has commitments for these, under one salt.
std::string way_in(const Value& table) {
  std::string all;
  for (const char* key : {"headers", "api_key_env", "router_url", "router_model"}) {
    all += table.json().value(key, Json()).dump();
  }
  return all;
}

Profile typed_profile(const std::string& name, Role role, const Value& table) {
  return {
      .name = name,
      .role = role,
      .launch = launch_of(table),
      .exclusive = table["exclusive"].present() && table["exclusive"].flag(),
      .has_router = table["router_url"].present(),
      .gpu_memory_fraction = table["gpu_memory_fraction"].optional_number(),
      .reclaim_delay = table["reclaim_page_cache"].flag() ? table["reclaim_delay"].optional_number()
                                                          : std::nullopt,
      .dialect = table["dialect"].text_or_empty(),
      .thinking =
          table["thinking"].present() ? std::optional(table["thinking"].flag()) : std::nullopt,
      .token_budget = table["token_budget"].integer(),
      .temperature = table["temperature"].number(),
      .top_p = table["top_p"].optional_number(),
      .limits = {.ready = table["ready_timeout"].number(),
                 .first_token = table["first_token_timeout"].number(),
                 .between_tokens = table["between_tokens_timeout"].number(),
                 .request = table["request_timeout"].number(),
                 .stop = table["stop_timeout"].number()},
      .way_in = way_in(table),
  };
}

std::vector<Profile> typed_profiles(const Value& data) {
  std::vector<Profile> profiles;
  if (data[incumbent_name].present()) {
    profiles.push_back(typed_profile(incumbent_name, Role::incumbent, data[incumbent_name]));
  }
  for (const auto& [name, table] : data["control"].members()) {
    profiles.push_back(typed_profile(name, Role::control, table));
  }
  if (data[candidate_name].present()) {
    profiles.push_back(typed_profile(candidate_name, Role::candidate, data[candidate_name]));
  }
  std::size_t index = 0;
  for (const Value& table : data["variant"].items()) {
    profiles.push_back(typed_profile(table["name"].text(), Role::candidate, table));
    profiles.back().variant = index++;
  }
  return profiles;
}

// What a step asks of "candidate", it asks of each variant.
void name_the_variants(const std::vector<std::string>& variants, Step& step) {
  const auto candidate = std::ranges::find(step.profiles, candidate_name);
  if (!variants.empty() && !step.is_pre_weight() && candidate != step.profiles.end()) {
    step.profiles.insert(step.profiles.erase(candidate), variants.begin(), variants.end());
  }
}

Topology typed_topology(const Value& hosts) {
  Topology topology = {{evaluation_role, {}}, {serving_role, {}}};
  for (const auto& [name, table] : hosts.members()) {
    const std::vector<std::string> roles = table["roles"].texts();
    for (const std::string& role : std::set(roles.begin(), roles.end())) {
      topology[role].push_back(name);
    }
  }
  return topology;
}

Step typed_step(const Value& table, const StepKinds& kinds, const std::vector<Profile>& profiles) {
  static const StepKind unknown_kind{.is_capability = false};
  const StepKind* kind = find_kind(kinds, table["kind"].text());
  Step step{table["id"].text(), kind == nullptr ? &unknown_kind : kind, table["profiles"].texts(),
            table};
  if (step.profiles.empty() && step.kind->subject == Subject::every_profile) {
    step.profiles = mapped(profiles, &Profile::name);
  } else if (step.profiles.empty()) {
    step.profiles = {candidate_name};
  }
  return step;
}

Requirements typed_requirements(const Value& table) {
  return {.context_tokens = table["context_tokens"].optional_integer().value_or(0),
          .vision = table["vision"].flag(),
          .combined = table["combined"].flag(),
          .routed = table["routed"].flag(),
          .weights = table["weights"].text_or_empty(),
          .runtime_sha256 = table["runtime_sha256"].texts()};
}

Step functional_check(const std::string& id, const Value& restoration, const StepKinds& kinds) {
  const Json table = {{"kind", "preflight"}, {"checks", restoration["checks"].json()}};
  return {id,
          find_kind(kinds, "preflight"),
          {incumbent_name},
          Value(with_defaults({Type::step}, table, kinds))};
}

}  // namespace

Campaign typed_campaign(const Value& data, const StepKinds& kinds) {
  const Value restoration = data["restoration"];
  Campaign campaign{
      .name = data["name"].text(),
      .seed = static_cast<std::uint64_t>(data["seed"].integer()),
      .profiles = typed_profiles(data),
      .accepted = data["accept"].texts(),
      .new_model = data["new_model"].present() && data["new_model"].flag(),
      .required = typed_requirements(data["require"]),
      .declared_identity_suffices = data["policy"]["identity"].text() == "declared",
      .allows_self_comparison =
          data["policy"]["self_comparison"].present() && data["policy"]["self_comparison"].flag(),
      .drain_timeout = restoration["drain_timeout"].number(),
  };
  read_trust_policy(data["policy"], campaign);
  campaign.max_downtime = data["max_downtime"].optional_number();
  if (campaign.max_downtime) {
    campaign.longest_absence =
        *campaign.max_downtime -
        restoration["restart_time"].optional_number().value_or(*campaign.max_downtime / 4);
  }
  for (const Value& table : data["step"].items()) {
    campaign.steps.push_back(typed_step(table, kinds, campaign.profiles));
    name_the_variants(campaign.variants(), campaign.steps.back());
  }
  const Value snapshot = data["snapshot"];
  campaign.snapshot = {snapshot["gpu_memory_tolerance"].number(),
                       snapshot["allow_oom_kills"].flag(), snapshot["settle_timeout"].number()};
  if (data["topology"].present()) {
    campaign.topology = typed_topology(data["topology"]);
  }
  for (const Value& table : data["gate"].items()) {
    campaign.gates.push_back({table["metric"].text(), table["relative_to"].text_or_empty(),
                              table["at_least"].optional_number(),
                              table["at_most"].optional_number(), table["confidence"].number(),
                              table["floor"].optional_number().value_or(0),
                              table["margin"].optional_number().value_or(default_margin)});
  }
  const Profile* incumbent = campaign.profile(incumbent_name);
  // One whose results were imported has no url, and no server to restore.
  if (incumbent != nullptr && incumbent->needs_restoration() &&
      data[incumbent_name]["url"].present()) {
    if (restoration["baseline"].flag()) {
      campaign.baseline = functional_check(baseline_step, restoration, kinds);
    }
    campaign.restored = functional_check(restored_step, restoration, kinds);
  }
  set_budget(campaign, data["budget"].optional_number());
  return campaign;
}

std::string pointer_to(const Profile& profile) {
  if (profile.variant) {
    return "/variant/" + std::to_string(*profile.variant);
  }
  return member_of(profile.role == Role::control ? "/control" : "", profile.name);
}

}  // namespace qualify::campaign
