// A bundle that has been verified and read as data. Opening one runs no step.
#pragma once

#include "qualify/base/basics.hpp"
#include "qualify/campaign/plan.hpp"
#include "qualify/decide/decision.hpp"
#include "qualify/decide/timeline.hpp"
#include "qualify/steps/kinds.hpp"

namespace qualify::decide {

struct StoredRun {
  explicit StoredRun(const fs::path& folder,
                     const campaign::StepKinds& kinds = steps::step_kinds());

  bundle::Bundle bundle;
  campaign::Plan plan;
  Timeline timeline;
  // Absent if the run has no seal, or this copy withholds decision.json.
  std::optional<Decision> sealed_decision;

  bool is_of_this_build() const;
  // Null if the step did not begin on that profile.
  const bundle::Receipt* receipt(const campaign::Step& step, const std::string& profile) const;
  // What answered a step that probes a server.
  const bundle::Identity* identity_behind(const bundle::Receipt& receipt) const;
  // What decision.json says of a step on a profile; null if nothing.
  const StepResult* sealed_result(const std::string& step, const std::string& profile) const;
  // The step's inputs and observations, which a published copy may lack.
  std::set<std::string> files_behind(const campaign::Step& step) const;
  bool withholds(const campaign::Step& step) const;
  // Throws VerifyError if keys are named, and none of them signed the run.
  void require_trusted(const std::vector<bundle::PublicKey>& trusted) const;
};

}  // namespace qualify::decide
