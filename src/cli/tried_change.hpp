// The candidate of `--try`: the running incumbent, with a change.
#pragma once

#include <string>
#include <vector>

#include "command.hpp"
#include "qualify/runner/first_look.hpp"

namespace qualify::cli {

struct TriedCopy {
  runner::FirstLook look;
  // Further lines of TOML for the two tables.
  std::string incumbent_keys;
  std::string candidate_keys;
  std::string no_room;  // why it cannot start beside the incumbent, and what to do; else empty
};

struct TriedChange {
  std::vector<std::string> added;
  std::vector<std::string> removed;
  std::string stop;
  std::string start;

  void declare(const Arguments& arguments);
  bool is_asked_for() const { return !added.empty() || !removed.empty(); }

  // Starts nothing. Throws InputError.
  TriedCopy apply_to(const runner::FirstLook& incumbent) const;
};

}  // namespace qualify::cli
