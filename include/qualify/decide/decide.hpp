// The one place where a verdict is made. It is a pure function of the bundle and these options.
#pragma once

#include "qualify/bundle/writer.hpp"
#include "qualify/decide/grades.hpp"

namespace qualify::decide {

struct Options {
  // If there are any, one of them must have signed the bundle.
  std::vector<bundle::PublicKey> trusted;
  // If given, the bundle must be a run of it.
  std::optional<campaign::LoadedCampaign> campaign;
  // Lets the findings quote the user's own cases and the replies to them.
  bool include_text = false;
  // Those of a review that is about to be signed over this decision.
  std::vector<std::string> excuses;
};

// Both throw VerifyError if the evidence does not hold together, or fails an option. The first
// takes the audited grades.
Decision decide(const StoredRun& run, const Options& options = {});
Decision decide(const StoredRun& run, Grades grades, const Options& options = {});

// For a bundle whose journal has ended: grades it and decides as `gate` does, from the files, and
// seals the grades and the decision with them.
Decision decide_and_seal(const bundle::BundleWriter& writer, const campaign::StepKinds& kinds);

// For a run that is still going: what the candidate's outcome in one step amounts to. `incumbents`
// may be null.
Findings judge_one_step(const campaign::Plan& plan, const campaign::Step& step,
                        steps::Outcome outcome, const steps::Outcome* incumbents,
                        const std::map<std::string, bundle::Identity>& identities = {});

}  // namespace qualify::decide
