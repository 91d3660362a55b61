// The campaign that `init` writes, and that `run --url` runs.
#pragma once

#include <string>
#include <vector>

#include "command.hpp"
#include "qualify/runner/first_look.hpp"

namespace qualify::cli {

struct DefaultCampaign {
  std::string url;
  std::string candidate_url;
  std::string model;
  std::string api_key_env;
  std::string traffic;
  std::string baseline;
  std::vector<std::string> accepted;
  bool is_recording = false;

  // A recording takes none of the options that are about a candidate.
  void declare(const Arguments& arguments);
  bool is_asked_for() const;

  // TOML. It looks at the servers, and tells the user what it takes the change to be.
  std::string text() const;

 private:
  runner::FirstLook look_at_incumbent() const;
};

}  // namespace qualify::cli
