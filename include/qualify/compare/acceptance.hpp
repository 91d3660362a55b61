// What must be the same for two runs to be repeats of one profile: hardware, driver, runtime,
// weights and decoding settings. No time, endpoint or path is part of it.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "qualify/decide/stored_run.hpp"

namespace qualify::compare {

using Files = std::vector<bundle::FileIdentity>;

struct Acceptance {
  std::map<std::string, std::string> settings;  // every field but these three
  Files libraries;
  Files model;               // the weights; for a server that shows none, the declared files
  bundle::Identity runtime;  // its packages and named libraries
  bool observed = false;     // the answers were tied to a process

  std::map<std::string, std::string> fields() const;
  std::string hash() const;
};

// Nothing if the profile was never seen serving.
std::optional<Acceptance> acceptance_of(const decide::StoredRun& run, const campaign::Step& step,
                                        const std::string& profile);

struct FieldDifference {
  std::string field;
  std::optional<std::string> left;
  std::optional<std::string> right;
};

std::vector<FieldDifference> differences(const Acceptance& left, const Acceptance& right);

// As when one server has loaded more of them on demand.
bool libraries_nest(const Acceptance& left, const Acceptance& right);

}  // namespace qualify::compare
