// The campaign that `init` writes, and that `run --url` runs.
#pragma once

#include <string>
#include <vector>

#include "command.hpp"
#include "qualify/runner/first_look.hpp"
#include "tried_change.hpp"

namespace qualify::cli {

struct DefaultCampaign {
  std::string url;
  std::string candidate_url;
  std::string model;
  std::string api_key_env;
  std::string traffic;
  std::string baseline;
  std::vector<std::string> accepted;
  TriedChange change;
  bool is_recording = false;
  bool is_for_later = false;  // it is written out, and nothing is started now

  // A recording takes none of the options that are about a candidate.
  void declare(const Arguments& arguments);
  bool is_asked_for() const;
  bool has_candidate() const { return !candidate_url.empty() || change.is_asked_for(); }

  // TOML. It looks at the servers, and tells the user what it takes the change to be.
  std::string text() const;

 private:
  runner::FirstLook look_at_incumbent() const;
  TriedCopy make_candidate(const runner::FirstLook& incumbent) const;
};

}  // namespace qualify::cli
