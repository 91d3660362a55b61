#include "qualify/decide/pairing.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <unordered_map>

namespace qualify::decide {
namespace {

using steps::Layer;

constexpr std::size_t most_listed_failures = 3;

std::unordered_map<std::string_view, const steps::Verdict*> by_case(const steps::Outcome* outcome) {
  std::unordered_map<std::string_view, const steps::Verdict*> index;
  if (outcome != nullptr) {
    for (const steps::Verdict& verdict : outcome->verdicts) {
      index[verdict.id] = &verdict;
    }
  }
  return index;
}

bool answered_and_failed(const steps::Verdict* verdict) {
  return verdict != nullptr && verdict->failure &&
         (verdict->failure->layer == Layer::answer || verdict->failure->layer == Layer::protocol);
}

}  // namespace

bool PairedFailure::failed_alike() const {
  return answered_and_failed(baseline) && baseline->failure->cause == verdict->failure->cause &&
         baseline->failure->status == verdict->failure->status;
}

bool PairedFailure::is_regression() const {
  return verdict->failure->layer != Layer::environment &&
         (baseline_passed() || (answered_and_failed(baseline) && !failed_alike()));
}

Attribution PairedFailure::attribution() const {
  switch (verdict->failure->layer) {
    case Layer::patch:
      return Attribution::candidate;
    case Layer::stock:
      return Attribution::preexisting;
    case Layer::control:
    case Layer::harness:
      return Attribution::harness;
    case Layer::environment:
      return Attribution::environment;
    default:
      break;
  }
  if (failed_alike()) {
    return Attribution::preexisting;
  }
  // A baseline that gave a wrong answer still shows that the request could be served.
  const bool baseline_served =
      baseline != nullptr && (!baseline->failure || baseline->failure->layer == Layer::answer);
  return baseline_served ? Attribution::candidate : Attribution::unattributed;
}

std::vector<PairedFailure> pair_failures(const steps::Outcome& outcome,
                                         const steps::Outcome* baseline) {
  auto baselines = by_case(baseline);
  std::vector<PairedFailure> failures;
  for (const steps::Verdict& verdict : outcome.verdicts) {
    if (verdict.failure && !verdict.is_difference()) {
      failures.push_back({&verdict, baselines[verdict.id]});
    }
  }
  return failures;
}

std::size_t count_regressions(const steps::Outcome& outcome, const steps::Outcome* baseline) {
  return std::ranges::count_if(pair_failures(outcome, baseline), &PairedFailure::is_regression);
}

stats::PairedPasses pair_passes(const steps::Outcome& outcome, const steps::Outcome& baseline) {
  auto baselines = by_case(&baseline);
  stats::PairedPasses passes;
  for (const steps::Verdict& verdict : outcome.verdicts) {
    const steps::Verdict* other = baselines[verdict.id];
    if (verdict.failure && verdict.failure->layer == Layer::environment) {
      continue;
    }
    if (other != nullptr && !other->failure) {
      ++(verdict.failure ? passes.baseline_only : passes.both);
    } else if (other != nullptr && !verdict.failure) {
      ++passes.candidate_only;
    }
  }
  return passes;
}

steps::Outcome by_sample(const steps::Outcome& outcome) {
  std::map<std::string_view, std::shared_ptr<const steps::Failure>> failures;
  for (const steps::Verdict& verdict : outcome.verdicts) {
    auto& failure = failures[verdict.sample()];
    failure = failure ? failure : verdict.failure;
  }
  steps::Outcome joined{.unlisted_passes = outcome.unlisted_passes};
  for (const auto& [sample, failure] : failures) {
    joined.verdicts.push_back({std::string(sample), failure});
  }
  return joined;
}

std::string list_failures(const std::vector<PairedFailure>& failures) {
  std::string text;
  for (std::size_t index = 0; index < std::min(failures.size(), most_listed_failures); ++index) {
    const steps::Verdict& verdict = *failures[index].verdict;
    text += fmt::format("\n{}: {}", verdict.id, verdict.failure->message);
  }
  if (failures.size() > most_listed_failures) {
    text += fmt::format("\nand {} more", failures.size() - most_listed_failures);
  }
  return text;
}

}  // namespace qualify::decide
