// An incumbent that was recorded at another time, and perhaps on another machine.
#include <array>

#include "qualify/base/text.hpp"
#include "rules.hpp"

namespace qualify::decide {
namespace {

std::string why_speed_is_untested(const Evidence& run) {
  const auto* theirs = run.timeline.identity(campaign::incumbent_name, bundle::moment::before);
  const auto* ours = run.timeline.identity(campaign::candidate_name, bundle::moment::before);
  return run.facts.baseline && theirs != nullptr && ours != nullptr
             ? bundle::why_machines_differ(*theirs, *ours)
             : "";
}

std::string age_words(const std::string& then, const std::string& now) {
  constexpr double day = 86400;
  const double seconds =
      std::max(seconds_of_date(now).value_or(0) - seconds_of_date(then).value_or(0), 0.0);
  return seconds < 2 * day ? duration_text(seconds)
                           : plural(static_cast<int>(seconds / day), "day");
}

}  // namespace

bool is_of_the_machine(const campaign::Gate& gate) {
  return std::ranges::any_of(std::array{"_ms", "_tok_s", "_req_s", "_kib", "_mib", "burst_share"},
                             [&](const char* unit) { return contains(gate.quantity(), unit); });
}

bool is_across_machines(const Evidence& run, const campaign::Gate& gate) {
  return gate.relative_to == campaign::incumbent_name && is_of_the_machine(gate) &&
         !why_speed_is_untested(run).empty();
}

Findings judge_baseline(const Evidence& run) {
  Findings found;
  const std::optional<campaign::BaselineFacts>& baseline = run.facts.baseline;
  const auto* identity = run.timeline.identity(campaign::incumbent_name, bundle::moment::before);
  if (!baseline || identity == nullptr) {
    return found;
  }
  found.note(
      "baseline", "",
      fmt::format("the incumbent is a baseline: the {} {:.16}, as it answered {} before this "
                  "run, at {}; seal {:.16}, signed by {:.16}{}{}",
                  baseline->verdict.empty() ? "server" : "candidate", identity->digest,
                  age_words(baseline->created, run.facts.created), baseline->created,
                  baseline->seal_sha256, baseline->signer,
                  baseline->verdict.empty() ? "" : ", with the decision ", baseline->verdict));
  if (const std::string why = why_speed_is_untested(run); !why.empty()) {
    found.untested.insert("speed");
    found.note("other_machine", "",
               "no time and no memory is compared with the baseline's, since " + why,
               Attribution::environment);
    const auto is_only_timed = [&](const campaign::Step& step) {
      return step.is_pre_weight() || is_listed(step.kind->name, "speed capacity");
    };
    if (std::ranges::all_of(run.campaign.steps, is_only_timed)) {
      found.block(reason::not_run, "", Attribution::environment,
                  "every step is about speed, so nothing was compared with the baseline");
    }
  }
  return found;
}

}  // namespace qualify::decide
