// A gain that was measured on short prompts says nothing of long ones, even where those work.
#include <fmt/core.h>

#include <algorithm>

#include "judgement.hpp"

namespace qualify::decide {
namespace {

// Prompts within this factor of each other are of one size.
constexpr double like_length = 1.5;

// The median prompt of a step that times its requests. 0 for any other.
double timed_length(const steps::Outcome* outcome) {
  double length = 0;
  if (outcome != nullptr) {
    for (const auto& [name, measure] : outcome->measures) {
      if (name.ends_with("prompt_tokens.p50")) {
        length = std::max(length, measure.value.value_or(0));
      }
    }
  }
  return length;
}

double longest_served(const Judgement& judgement) {
  double longest = 0;
  for (const campaign::Step& step : judgement.campaign.steps) {
    if (const auto* outcome = judgement.complete_outcome(step.id, campaign::candidate_name)) {
      longest = std::max(longest, timed_length(outcome));
      for (const campaign::Claim& claim : outcome->established) {
        longest = std::max(longest, static_cast<double>(claim.context_tokens));
      }
    }
  }
  return longest;
}

double longest_compared(const Judgement& judgement, const std::string& other) {
  double longest = 0;
  for (const campaign::Step& step : judgement.campaign.steps) {
    if (timed_length(judgement.complete_outcome(step.id, other)) > 0) {
      longest = std::max(
          longest, timed_length(judgement.complete_outcome(step.id, campaign::candidate_name)));
    }
  }
  return longest;
}

}  // namespace

void judge_reach(Judgement& judgement) {
  const double served = longest_served(judgement);
  for (const campaign::Profile& other : judgement.campaign.profiles) {
    const double compared = longest_compared(judgement, other.name);
    if (other.role != campaign::Role::candidate && compared > 0 &&
        served > like_length * compared) {
      judgement.decision.untested.insert(fmt::format("gain_at_{:.0f}_tokens", served));
      judgement.note("gain_untested", "",
                     fmt::format("speed was compared with {} on prompts of {:.0f} tokens, and not "
                                 "at the {:.0f} that the candidate has served",
                                 the(other.name), compared, served));
    }
  }
}

}  // namespace qualify::decide
