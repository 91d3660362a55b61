// What a campaign will cost and what it can prove, before it runs.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "qualify/campaign/campaign.hpp"
#include "qualify/steps/kinds.hpp"

namespace qualify::decide {

// What was measured of one profile. Each is absent where it is not known.
struct Pace {
  std::optional<double> decode_tok_s;
  std::optional<double> prefill_tok_s;
  std::optional<double> start_seconds;
  std::optional<double> stop_seconds;
};

using Paces = std::map<std::string, Pace>;

struct StepForecast {
  const campaign::Step* step = nullptr;
  steps::Workload workload;  // on one profile
  // What it proves of the true pass rate, with 95% confidence, if every attempt passes.
  double proves_at_least = 0;
};

struct Forecast {
  std::vector<StepForecast> steps;
  std::uint64_t most_requests = 0;  // of the probes, on all profiles
  // Each is absent where something that it rests on is not known.
  std::optional<double> seconds = 0;
  std::optional<double> downtime_seconds = 0;
  std::set<std::string> unknown;  // in words
  std::uint64_t disk_bytes = 0;
  std::vector<std::string> warnings;
};

// A profile whose own pace is not known is taken to have another's.
Forecast forecast(const campaign::Campaign& campaign, const campaign::Inputs& inputs,
                  const Paces& paces);

}  // namespace qualify::decide
