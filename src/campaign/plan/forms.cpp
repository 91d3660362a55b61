#include "forms.hpp"

#include <algorithm>
#include <array>
#include <functional>
#include <nlohmann/json.hpp>
#include <set>

#include "qualify/base/digest.hpp"
#include "schema/campaign_keys.hpp"
#include "schema/conform.hpp"

namespace qualify::campaign {
namespace {

// Is shown each value before its parts, and says whether to go on into them.
using Rewrite = std::function<bool(const Shape& shape, Json& value)>;

void rewrite(const Shape& shape, Json& data, const StepKinds& kinds, const Rewrite& change) {
  if (shape.type == Type::either) {
    rewrite(*shape_meant(shape, data), data, kinds, change);
  } else if (shape.type == Type::step) {
    const StepKind& kind = *find_kind(kinds, data.at("kind").get<std::string>());
    rewrite(shape::table(step_keys(kind)), data, kinds, change);
  } else if (change(shape, data)) {
    if (shape.type == Type::list || shape.type == Type::map) {
      for (Json& item : data) {
        rewrite(shape.item.front(), item, kinds, change);
      }
    }
    for (const Key& key : shape.keys) {
      if (data.contains(key.name)) {
        rewrite(key.shape, data.at(key.name), kinds, change);
      }
    }
  }
}

bool has_its_default(const Key& key, const Json& table, const StepKinds& kinds) {
  const SourceText nowhere;
  Complaints none(nowhere);
  return !key.fallback.empty() && table.contains(key.name) &&
         Conformer(kinds, none).conform(key.shape, parse_json(key.fallback), "") ==
             table.at(key.name);
}

}  // namespace

Json public_form(const Json& data, const std::string& salt, const StepKinds& kinds) {
  Json shown = data;
  rewrite(campaign_shape(kinds), shown, kinds, [&](const Shape& shape, Json& value) {
    if (!shape.is_public()) {
      value = commitment(salt, canonical_json(value));
    }
    return shape.is_public();
  });
  return shown;
}

Json without_defaults(const Json& data, const StepKinds& kinds) {
  Json stated = data;
  rewrite(campaign_shape(kinds), stated, kinds, [&](const Shape& shape, Json& value) {
    for (const Key& key : shape.keys) {
      if (has_its_default(key, value, kinds)) {
        value.erase(key.name);
      }
    }
    return true;
  });
  return stated;
}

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
  return json_digest(terms);
}

}  // namespace qualify::campaign
