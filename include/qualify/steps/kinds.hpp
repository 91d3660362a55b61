#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "qualify/campaign/campaign.hpp"
#include "qualify/steps/outcome.hpp"

namespace qualify::steps {

const campaign::StepKinds& step_kinds();

// The most that a step does on one profile, known before it runs.
struct Workload {
  std::uint64_t attempts = 0;
  std::uint64_t cases = 0;  // the attempts that are independent of each other
  std::uint64_t requests = 0;
  std::uint64_t prompt_tokens = 0;
  std::uint64_t output_tokens = 0;  // typical, where the prompts ask for short answers
  std::uint64_t logits = 0;
  double seconds = 0;  // that it takes however fast the server is
  // The fewest samples behind any one of its percentiles or means.
  std::uint64_t samples = 0;
  // The metrics that can count only some of its attempts: how many, and why.
  std::map<std::string, std::pair<std::uint64_t, std::string>> narrower_counts;
};

Workload workload_of(const campaign::Step& step, const campaign::Inputs& inputs);

}  // namespace qualify::steps
