// A run that was resumed can promote, but not on a figure that the break may have flattered.
#include <fmt/format.h>

#include <algorithm>

#include "judgement.hpp"
#include "qualify/bundle/records.hpp"
#include "qualify/decide/decide.hpp"

namespace qualify::decide {
namespace {

void record_interruption(Judgement& judgement, const Interruption& interruption) {
  std::vector<std::string> causes;
  if (interruption.signal != 0) {
    causes.push_back(fmt::format("signal {}", interruption.signal));
  }
  for (const bundle::FailureObserved& failure : interruption.failures) {
    causes.push_back(describe(failure));
  }
  const std::string fact = fmt::format("the run was interrupted ({}), and resumed at {}",
                                       fmt::join(causes, "; "), interruption.resumed_at);
  judgement.note("resumed", "", fact, Attribution::environment);
  judgement.log_friction("interrupted", "", Attribution::environment, fact);
  if (interruption.restoration_failed) {
    judgement.log_friction(reason::restoration_incomplete, "", Attribution::environment,
                           "the restoration after that interruption was left to a person");
  }
}

// Requests that ran side by side lost their progress, which lowers a rate over time. That only
// harms the candidate; on a profile that it is compared with, it would help it.
void doubt_rates(Judgement& judgement, const std::string& step, const std::string& profile) {
  for (auto& [metric, measure] : judgement.measures[profile]) {
    if (metric.starts_with(step + ".") && (metric.find("throughput") != std::string::npos ||
                                           metric.find("goodput") != std::string::npos)) {
      measure.doubt = "the step was interrupted with several requests in progress";
    }
  }
}

void judge_split(Judgement& judgement, const StepAndProfile& key, const Split& split) {
  const auto& [id, profile] = key;
  const campaign::Step* step = judgement.campaign.step(id);
  if (step == nullptr || id.starts_with('_')) {
    return;
  }
  const std::string fact =
      fmt::format("on {}, it was interrupted, and {} action{} with no result began again",
                  the(profile), split.repeated_actions, split.repeated_actions == 1 ? "" : "s");
  if (must_be_unbroken(*step)) {
    judgement.block(reason::gate_inconclusive, id, Attribution::environment,
                    fact + "; such a step shows nothing unless it runs in one piece");
    return;
  }
  const bool flatters = profile != campaign::candidate_name && split.repeated_actions > 1;
  judgement.note("resumed", id, fact + (flatters ? "; no gate passes on its throughput" : ""),
                 Attribution::environment);
  if (flatters) {
    doubt_rates(judgement, id, profile);
  }
}

}  // namespace

bool can_be_resumed(const campaign::Campaign& campaign, const Timeline& timeline) {
  const auto leaves_the_rest_standing = [&](const bundle::FailureObserved& failure) {
    const campaign::Profile* profile = campaign.profile(failure.profile);
    return is_circumstantial(failure) ||
           (profile != nullptr && profile->variant && failure.cause != bundle::cause::stop_failed);
  };
  return timeline.end && std::ranges::all_of(timeline.failures, leaves_the_rest_standing) &&
         (timeline.end->signal != 0 || std::ranges::any_of(timeline.failures, is_circumstantial));
}

bool must_be_unbroken(const campaign::Step& step) {
  return step.kind->name == "soak" || step.kind->name == "isolation";
}

void judge_interruptions(Judgement& judgement) {
  const Timeline& timeline = judgement.timeline;
  for (const Interruption& interruption : timeline.interruptions) {
    record_interruption(judgement, interruption);
  }
  for (const auto& [key, split] : timeline.splits) {
    judge_split(judgement, key, split);
  }
  if (timeline.other_looks.contains(campaign::candidate_name)) {
    for (const char* metric : {"memory.peak_mib", "memory.after_mib"}) {
      judgement.measures[campaign::candidate_name][metric].doubt =
          "its probes were interrupted, so its memory did not build up over all of them";
    }
  }
}

}  // namespace qualify::decide
