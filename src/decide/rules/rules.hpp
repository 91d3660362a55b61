// The rules of the decision. Each looks at one side of a run, and returns what it finds. One that
// depends on what the others found takes that as an argument.
#pragma once

#include "qualify/decide/grades.hpp"
#include "qualify/decide/sign_offs.hpp"
#include "qualify/steps/rounds.hpp"

namespace qualify::decide {

// All that the rules see of one candidate. A variant's is as if it had been the only one.
struct Evidence {
  campaign::Campaign campaign;
  Timeline timeline;
  Outcomes outcomes;
  campaign::RunFacts facts;
  std::string variant;
  bool sealed = true;  // at the run's end
  // By kernel step, the digests of its patch, the most telling last.
  std::map<std::string, std::vector<std::string>> patches;
  std::vector<std::string> excuses;  // the earlier runs that reviews which count have excused

  // Null if the step did not begin on the profile; the second also if it left cases out.
  const steps::Outcome* outcome(const std::string& step, const std::string& profile) const;
  const steps::Outcome* complete_outcome(const std::string& step, const std::string& profile) const;
  // Why the run has no proper end; empty if it has.
  std::string broken_ending() const;
};

// "the candidate", "the incumbent" or "control NAME".
std::string the(const std::string& profile);
std::string describe(const bundle::FailureObserved& failure);

inline Attribution source_of_doubt(const steps::Measure& measure) {
  return measure.doubt.starts_with(steps::rate_limit_doubt) ? Attribution::environment
                                                            : Attribution::harness;
}

struct Measures : Findings {
  std::map<std::string, std::map<std::string, steps::Measure>> by_profile;

  // It has no value where the profile has no such metric.
  const steps::Measure& of(const std::string& profile, const std::string& metric) const;
};

struct RestorationFindings : Findings {
  std::optional<Restoration> status;
};

struct IdentityFindings : Findings {
  std::map<std::string, std::string> digests;  // by profile
  std::vector<IdentityComparison> comparisons;
};

struct GateFindings : Findings {
  std::vector<GateResult> results;
};

struct LineageFindings : Findings {
  campaign::CandidateResult judged;
};

struct SignOffFindings : Findings {
  std::vector<SignOffResult> results;
  bool promoted = false;
};

struct OpenedSignOff : bundle::SignedSignOff {
  std::string file;
};

Measures measure(const Evidence& run);
void measure_memory(const Evidence& run, Measures& measures);
std::vector<StepResult> step_results(const Evidence& run);

RestorationFindings judge_restoration(const Evidence& run);
Findings judge_interruptions(const Evidence& run);
Findings judge_failures(const Evidence& run);
Findings judge_host(const Evidence& run);
IdentityFindings judge_identities(const Evidence& run);
Findings judge_baseline(const Evidence& run);
// It is on a time, a rate or memory.
bool is_of_the_machine(const campaign::Gate& gate);
// Such a gate is then not judged, and what it is about is `untested`.
bool is_across_machines(const Evidence& run, const campaign::Gate& gate);
Findings judge_differences(const Evidence& run, const IdentityFindings& identities);
Findings judge_steps(const Evidence& run);
GateFindings judge_gates(const Evidence& run, const Measures& measures);
// Names the changed settings in the first refusal of a step that goes by rounds.
GateFindings with_what_changed(const Evidence& run, const IdentityFindings& identities,
                               GateFindings gates);
Findings judge_claims(const Evidence& run);
// A step that did not run takes its attribution from what stopped it.
Findings judge_coverage(const Evidence& run, const Findings& so_far);
// The last guards against a `promote` that rests on nothing.
Findings judge_foundation(const Evidence& run, const Decision& so_far);
Findings find_friction(const Evidence& run, const Findings& so_far);
// Says what this run alone showed, and blocks on the same candidate's earlier failures.
LineageFindings judge_lineage(const Evidence& run, const Findings& so_far);
// `sign_offs` are in the order in which they were made, and `trusted` are ids of keys.
SignOffFindings judge_sign_offs(const Parties& parties, const std::vector<OpenedSignOff>& sign_offs,
                                const std::set<std::string>& trusted, const Decision& so_far);

std::vector<std::string> excuses_in(const Parties& parties,
                                    const std::vector<OpenedSignOff>& sign_offs,
                                    const std::set<std::string>& trusted);

// Every rule from the restoration to the friction.
Decision judge(const Evidence& run);

Evidence evidence_of_variant(Evidence run, const std::string& variant);
// The decision on the whole campaign, which is `promote` only if that of every variant is.
Decision decision_on_all(std::vector<Decision> variants, const campaign::Campaign& campaign);

// How sure a relative gate can be of its ratio.

struct RatioEstimate {
  double ratio = 1;
  stats::Bounds bounds;  // none for a figure that is read, not estimated
  steps::Standing standing = steps::Standing::open;
  std::string why_open;
  std::string remedy;  // empty where `why_open` says what would settle it
};

// Both profiles have a value. Nothing if the baseline's is 0, and no floor gives that a meaning.
std::optional<RatioEstimate> estimate_ratio(const Evidence& run, const Measures& measures,
                                            campaign::Gate gate);

// Why a speed gate that passes may flatter the candidate. Empty if nothing suggests so.
std::string flattery(const Measures& measures, const GateResult& result);

// Why a relative memory gate might fall the other way between two fresh servers. Empty if not.
std::string unlike_memory(const Evidence& run, const campaign::Gate& gate);

}  // namespace qualify::decide
