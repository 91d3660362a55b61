// All that a comparison is made from, besides the bundles. Its signature keeps it, less the paths.
#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <optional>
#include <vector>

#include "qualify/base/basics.hpp"
#include "qualify/steps/replay.hpp"

namespace qualify::compare {

// From the best to the worst. A row takes the worst that fits.
enum class Class {
  exact_raw_and_parsed_match,
  raw_text_drift_only,
  parsed_drift,
  fact_drift,
  route_drift,
  schema_invalid,
  invalid_input_mismatch,
  missing_run,
};

inline constexpr std::array class_names = {"exact_raw_and_parsed_match",
                                           "raw_text_drift_only",
                                           "parsed_drift",
                                           "fact_drift",
                                           "route_drift",
                                           "schema_invalid",
                                           "invalid_input_mismatch",
                                           "missing_run"};

std::string_view name_of(Class drift);
// Throws InputError unless that class may be allowed. The last two never are.
Class allowed_class(std::string_view name);

// One bundle, or the lack of one.
struct Part {
  fs::path bundle;
  std::string absence;  // why there is none, in words that name nothing private
  std::string job;      // these two for a fan-out: the scheduler's id, and how the job ended
  std::string state;
};

// One run: a bundle, or the shards of one in order.
struct NamedRun {
  std::string name;
  std::string profile = campaign::candidate_name;
  std::vector<Part> parts;
};

struct Rental {
  std::string target;
  bool released = false;
  std::optional<std::uint64_t> active;  // absent if `list` failed
};

struct Teardown {
  std::optional<std::uint64_t> jobs_left;  // absent if the scheduler did not answer
  std::vector<Rental> rentals;

  // What may still be running, and costing money.
  std::vector<std::string> leftovers() const;
};

void to_json(Json& out, const Teardown& value);

struct FanOut {
  std::string campaign;
  std::string campaign_digest;
  std::string interruption;  // empty if it ran to its end
  Teardown teardown;
  // By step, for a run that left no plan of its own.
  std::map<std::string, std::vector<steps::RowKey>> planned;
};

struct Request {
  std::vector<NamedRun> sources;
  Class allowed = Class::parsed_drift;
  bool all_pairs = false;  // otherwise each run is set beside the first
  std::optional<FanOut> fan_out;
};

// A `replay` step on one profile.
struct SetPlace {
  std::string name;  // the step's id, with the profile's name if there are several candidates
  const campaign::Step* step = nullptr;
  std::string profile;
};

// "candidate" stands for every profile in that role.
std::vector<SetPlace> sets_of(const campaign::Campaign& campaign, const std::string& profile);

// The folder itself if it is a bundle, and else the bundles in it or in its folders.
std::vector<fs::path> bundles_under(const fs::path& folder);

// For what a user typed: FOLDER or FOLDER:PROFILE, where a folder is a bundle or holds the shards
// of one run. Throws InputError.
std::vector<NamedRun> runs_named(const std::vector<std::string>& arguments);

}  // namespace qualify::compare
