// A first look at a running server, for `qualify init`.
#pragma once

#include <string>
#include <vector>

namespace qualify::runner {

struct Surveyed {
  std::string url;  // of the API
  std::vector<std::string> models;
  std::string dialect;
  bool process_visible = false;
};

// Throws evidence::InputError, saying why, if no OpenAI-compatible server answers there.
Surveyed survey_server(const std::string& url, const std::string& api_key_env);

}  // namespace qualify::runner
