#include "terms.hpp"

#include <array>
#include <nlohmann/json.hpp>

namespace qualify::campaign {
namespace {

constexpr std::array keys_that_ask_nothing = {"stop",        "stop_timeout", "ready_timeout",
                                              "api_key_env", "ca_file",      "close",
                                              "open",        "log_command",  "reclaim_delay"};
// A candidate's observed identity says what these amount to.
constexpr std::array keys_that_launch = {"command",          "start", "env", "files", "container",
                                         "identity_command", "mounts"};

void forget_launch(Json& profile, bool is_candidate, bool identity_is_declared) {
  for (const char* key : keys_that_ask_nothing) {
    profile.erase(key);
  }
  if (identity_is_declared) {
    return;
  }
  profile.erase("url");
  if (is_candidate) {
    for (const char* key : keys_that_launch) {
      profile.erase(key);
    }
  }
}

}  // namespace

std::string terms_digest(const LoadedCampaign& loaded) {
  const bool declared = loaded.campaign.declared_identity_suffices;
  Json terms = loaded.stated.json();
  for (const char* key :
       {"name", "policy", "restoration", "max_downtime", "snapshot", "topology", "resources"}) {
    terms.erase(key);
  }
  for (const auto& [key, value] : terms.items()) {
    if (key == incumbent_name || key == candidate_name) {
      forget_launch(value, key == candidate_name, declared);
    } else if (key == "control" || key == "variant") {
      for (Json& profile : value) {
        forget_launch(profile, key == "variant", declared);
      }
    }
  }
  return evidence::json_digest(terms);
}

}  // namespace qualify::campaign
