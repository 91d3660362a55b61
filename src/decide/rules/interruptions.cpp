// A run that was resumed can promote, but not on a figure that the break may have flattered.
#include <fmt/format.h>

#include "qualify/bundle/records.hpp"
#include "qualify/decide/decide.hpp"
#include "rules.hpp"

namespace qualify::decide {
namespace {

void record_interruption(Findings& found, const Interruption& interruption) {
  std::vector<std::string> causes;
  if (interruption.signal != 0) {
    causes.push_back(fmt::format("signal {}", interruption.signal));
  }
  for (const bundle::FailureObserved& failure : interruption.failures) {
    causes.push_back(describe(failure));
  }
  const std::string fact = fmt::format("the run was interrupted ({}), and resumed at {}",
                                       fmt::join(causes, "; "), interruption.resumed_at);
  found.note("resumed", "", fact, Attribution::environment);
  found.log_friction("interrupted", "", Attribution::environment, fact);
  if (interruption.restoration_failed) {
    found.log_friction(reason::restoration_incomplete, "", Attribution::environment,
                       "the restoration after that interruption was left to a person");
  }
}

void judge_split(const Evidence& run, Findings& found, const StepAndProfile& key,
                 const Split& split) {
  const auto& [id, profile] = key;
  const campaign::Step* step = run.campaign.step(id);
  if (step == nullptr || id.starts_with('_')) {
    return;
  }
  const std::string fact =
      fmt::format("on {}, it was interrupted, and {} with no result began again", the(profile),
                  plural(split.repeated_actions, "action"));
  if (step->kind->must_be_unbroken) {
    found.block(reason::gate_inconclusive, id, Attribution::environment,
                fact + "; such a step shows nothing unless it runs in one piece");
    return;
  }
  const bool flatters = run.timeline.split_flatters_candidate(id, profile);
  found.note("resumed", id, fact + (flatters ? "; no gate passes on its throughput" : ""),
             Attribution::environment);
}

}  // namespace

Findings judge_interruptions(const Evidence& run) {
  Findings found;
  const Timeline& timeline = run.timeline;
  for (const Interruption& interruption : timeline.interruptions) {
    record_interruption(found, interruption);
  }
  for (const auto& [key, split] : timeline.splits) {
    judge_split(run, found, key, split);
  }
  if (const std::string fact = run.broken_ending(); !fact.empty()) {
    found.block(reason::run_incomplete, "", Attribution::environment, fact);
    found.log_friction("interrupted", "", Attribution::environment, fact);
  }
  return found;
}

}  // namespace qualify::decide
