// A first look at a running server, from which the default campaign is written.
#pragma once

#include <string>
#include <vector>

#include "qualify/base/basics.hpp"
#include "qualify/bundle/identity.hpp"
#include "qualify/host/process.hpp"

namespace qualify::runner {

struct FirstLook {
  std::string url;  // of the API
  std::vector<std::string> models;
  std::string model;  // the one to ask for
  std::string dialect;
  bool process_visible = false;
  bool only_embeds = false;
  bundle::Identity identity;
};

// It takes `model` if that is listed or `insist` is set, and else the first that is. Throws
// InputError, saying why, if no OpenAI-compatible server answers there.
FirstLook look_at_server(const std::string& url, const std::string& api_key_env,
                         const std::string& model, bool insist);

// What a changed copy of a server would show, as far as that can be told before it is started.
FirstLook look_at_copy(FirstLook original, const host::Command& copy);

// The same of the server whose answers a baseline has.
FirstLook look_at_baseline(const fs::path& folder);

}  // namespace qualify::runner
