#include "terms.hpp"

#include <algorithm>
#include <array>
#include <nlohmann/json.hpp>
#include <set>

namespace qualify::campaign {
namespace {

// The keys of a profile that bear on a result, and are no part of its identity.
constexpr std::array keys_that_ask = {
    "token_budget", "first_token_timeout", "between_tokens_timeout", "request_timeout", "dialect",
    "headers",      "router_url",          "router_model",           "exclusive"};
// These say which server is meant. An observed identity says it better.
constexpr std::array keys_that_name = {"command", "start",    "env",   "files",       "container",
                                       "model",   "thinking", "top_p", "temperature", "body"};

Json terms_of(const LoadedCampaign& loaded, const Profile& profile) {
  const Value table = profile_table(loaded.data, profile);
  const bool declared = loaded.campaign.declared_identity_suffices;
  Json terms = Json::object();
  const auto keep = [&](const char* key) {
    if (table[key].present()) {
      terms[key] = table[key].json();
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

std::string terms_digest(const LoadedCampaign& loaded, const std::string& variant) {
  Json terms = Json::object();
  for (const char* key : {"seed", "step", "gate", "require"}) {
    terms[key] = loaded.stated.json().value(key, Json());
  }
  // Splitting a run into shards asks nothing else of it.
  for (Json& step : terms["step"]) {
    step.erase("shard");
  }
  // With no names, so that a variant meets the same terms when it is run again as the candidate.
  std::set<Json> candidates;
  for (const Profile& profile : loaded.campaign.profiles) {
    if (profile.role != Role::candidate) {
      terms["others"][profile.name] = terms_of(loaded, profile);
    } else if (variant.empty() || profile.name == variant) {
      candidates.insert(terms_of(loaded, profile));
    }
  }
  terms["candidates"] = candidates;
  return evidence::json_digest(terms);
}

}  // namespace qualify::campaign
