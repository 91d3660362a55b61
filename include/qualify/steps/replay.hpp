// What a `replay` step keeps of each answer, for comparing one run with another.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "qualify/campaign/campaign.hpp"
#include "qualify/steps/outcome.hpp"

namespace qualify::steps {

struct RowKey {
  std::string packet;
  std::int64_t repeat = 1;

  // NOLINTNEXTLINE(modernize-use-nullptr): clang-tidy 14 misreads the generated comparison
  auto operator<=>(const RowKey&) const = default;
};

void to_json(Json& out, const RowKey& value);
void from_json(const Json& in, RowKey& value);

struct ReplayRow {
  RowKey key;
  std::string packet_sha256;
  std::string prompt_sha256;
  std::string raw_sha256;     // empty if no output came
  std::string parsed_sha256;  // empty unless the output is JSON
  // Why no output came, or else why it does not fit the packet's schema.
  std::string problem;
  std::optional<std::string> route;
  std::string facts;  // a sorted JSON array without repeats; empty if there is none
  bool unsafe_proceed = false;
  std::string output;
  std::string tokens;  // a JSON array of the server's own, if they were asked for

  bool answered() const { return !raw_sha256.empty(); }
};

// A row is the facts of its attempt, as `show` prints them.
void add_facts(Attempt& attempt, ReplayRow row);
ReplayRow replay_row(const Attempt& attempt);

// Every row of the step's set, whichever shard it falls to.
std::vector<RowKey> planned_rows(const campaign::Step& step, const campaign::Inputs& inputs);

}  // namespace qualify::steps
