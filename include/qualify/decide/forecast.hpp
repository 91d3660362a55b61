// What a campaign will cost and what it can prove, before it runs.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "qualify/campaign/campaign.hpp"
#include "qualify/steps/kinds.hpp"

namespace qualify::decide {

// The speeds behind the estimates of time: those of a mid-sized model on one GPU.
inline constexpr double assumed_decode_tok_s = 50;
inline constexpr double assumed_prefill_tok_s = 2000;
inline constexpr double assumed_bytes_per_second = 1e9;  // to hash or to load weights

struct StepForecast {
  const campaign::Step* step = nullptr;
  steps::Workload workload;  // on one profile
  // What it proves of the true pass rate, with 95% confidence, if every attempt passes.
  double proves_at_least = 0;
};

struct Forecast {
  std::vector<StepForecast> steps;
  std::uint64_t most_requests = 0;  // of the probes, on all profiles
  double seconds = 0;
  double downtime_seconds = 0;
  std::uint64_t disk_bytes = 0;
  std::vector<std::string> warnings;
};

// `file_bytes` has the size of each profile's declared files.
Forecast forecast(const campaign::Campaign& campaign, const campaign::Inputs& inputs,
                  const std::map<std::string, std::uint64_t>& file_bytes);

}  // namespace qualify::decide
