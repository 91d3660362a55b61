#include "rules.hpp"

#include <fmt/core.h>

namespace qualify::decide {

const steps::Outcome* Evidence::outcome(const std::string& step, const std::string& profile) const {
  return find_in(outcomes, {step, profile});
}

const steps::Outcome* Evidence::complete_outcome(const std::string& step,
                                                 const std::string& profile) const {
  const steps::Outcome* found = outcome(step, profile);
  return found != nullptr && found->complete() ? found : nullptr;
}

std::string Evidence::broken_ending() const {
  if (timeline.reopenings > 0) {
    return "the run was killed, and another process finished its restoration";
  }
  if (timeline.end && timeline.end->signal != 0) {
    return fmt::format("the run was interrupted by signal {}", timeline.end->signal);
  }
  return timeline.end && sealed ? ""
                                : "the run has no final seal: it was killed, or is still going";
}

const steps::Measure& Measures::of(const std::string& profile, const std::string& metric) const {
  static const steps::Measure none;
  const auto all = by_profile.find(profile);
  return all != by_profile.end() && all->second.contains(metric) ? all->second.at(metric) : none;
}

std::string the(const std::string& profile) {
  const bool control = profile != campaign::candidate_name && profile != campaign::incumbent_name;
  return (control ? "control " : "the ") + profile;
}

Decision judge(const Evidence& run) {
  const Measures measures = measure(run);
  const RestorationFindings restoration = judge_restoration(run);
  const IdentityFindings identities = judge_identities(run);
  const GateFindings gates = with_what_changed(run, identities, judge_gates(run, measures));

  Decision decision{.campaign = run.campaign.name,
                    .identities = identities.digests,
                    .steps = step_results(run),
                    .gates = gates.results,
                    .comparisons = identities.comparisons,
                    .restoration = restoration.status,
                    .startups = run.timeline.startups,
                    .owners = run.timeline.owners,
                    .variant = run.variant,
                    .earlier = run.facts.earlier};
  decision.profiles = mapped(run.campaign.profiles, &campaign::Profile::name);
  if (decision.profiles.empty()) {
    decision.profiles = {campaign::candidate_name};
  }
  for (const auto& [profile, all] : measures.by_profile) {
    for (const auto& [name, one] : all) {
      decision.metrics[profile][name] = one.value;
    }
  }
  for (const Findings& found : std::initializer_list<Findings>{
           measures, restoration, judge_interruptions(run), judge_failures(run), judge_host(run),
           identities, judge_baseline(run), judge_differences(run, identities), judge_steps(run),
           gates, judge_claims(run)}) {
    decision.add(found);
  }
  decision.add(judge_coverage(run, decision));
  decision.add(judge_foundation(run, decision));
  decision.add(find_friction(run, decision));
  return decision;
}

}  // namespace qualify::decide
