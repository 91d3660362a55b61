// What a campaign needs of this machine.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "qualify/campaign/load.hpp"

namespace qualify::runner {

// Looks at its URLs, programs, shards and keys, and starts nothing. Throws campaign::CampaignError.
// Returns the size of each profile's declared files.
std::map<std::string, std::uint64_t> check_on_this_host(const campaign::LoadedCampaign& loaded);

// Refuses a gate that cannot fail, a limit that nothing reads, and a server tried against itself.
// Throws campaign::CampaignError.
void check_strength(const campaign::LoadedCampaign& loaded);

// A first look at a running server, for `qualify init`.

struct FirstLook {
  std::string url;  // of the API
  std::vector<std::string> models;
  std::string dialect;
  bool process_visible = false;
};

// Throws InputError, saying why, if no OpenAI-compatible server answers there.
FirstLook look_at_server(const std::string& url, const std::string& api_key_env);

}  // namespace qualify::runner
