// A decision in the making. Each judge_ function looks at one side of the run, and adds to it.
#pragma once

#include <map>
#include <string>

#include "qualify/decide/decision.hpp"
#include "qualify/decide/stored_run.hpp"

namespace qualify::decide {

struct Judgement {
  const campaign::Campaign& campaign;
  const Timeline& timeline;
  bool smoke = false;
  std::map<StepAndProfile, steps::Outcome> outcomes;
  std::map<std::string, std::map<std::string, steps::Measure>> measures;  // by profile and metric
  Decision decision;

  // Null if the step did not begin on the profile; the second also if it left cases out.
  const steps::Outcome* outcome(const std::string& step, const std::string& profile) const;
  const steps::Outcome* complete_outcome(const std::string& step, const std::string& profile) const;

  void block(std::string code, std::string step, Attribution attribution, std::string message);
  void note(std::string code, std::string step, std::string message,
            Attribution attribution = Attribution::unattributed);
  void log_friction(std::string code, std::string step, Attribution attribution,
                    std::string message);
};

// These two fill in `measures`, and come first.
void measure_steps(Judgement& judgement);
void measure_memory(Judgement& judgement);

// Before the gates, since it casts doubt on the figures that an interruption may have flattered.
void judge_interruptions(Judgement& judgement);
void judge_failures(Judgement& judgement);
void judge_host(Judgement& judgement);
void judge_identities(Judgement& judgement);
void judge_steps(Judgement& judgement);
void judge_gates(Judgement& judgement);
void judge_lost_gates(Judgement& judgement, const campaign::Inputs& inputs);
void judge_claims(Judgement& judgement);
void judge_reach(Judgement& judgement);
void judge_restoration(Judgement& judgement);
// Last, since a step that did not run takes its attribution from what stopped it.
void judge_coverage(Judgement& judgement);

// The friction that the steps met, and the changes to the host that failed.
void log_other_friction(Judgement& judgement);

// How the profile's server came to differ from the first look at it.
std::vector<std::string> changes_during_the_run(const Timeline& timeline,
                                                const std::string& profile,
                                                const bundle::Identity& before);

// "the candidate", "the incumbent" or "control NAME".
std::string the(const std::string& profile);
std::string describe(const bundle::FailureObserved& failure);

// Throws VerifyError if keys are named, and none of them signed the run.
void require_trusted(const StoredRun& run, const std::vector<bundle::PublicKey>& trusted);

}  // namespace qualify::decide
