// Grades stored observations by feeding them to the machine that asked for them.
#pragma once

#include <optional>
#include <string>

#include "qualify/campaign/plan.hpp"
#include "qualify/decide/timeline.hpp"
#include "qualify/steps/kinds.hpp"
#include "qualify/steps/machine.hpp"

namespace qualify::decide {

// A verified bundle, with what is needed to grade any part of it.
struct StoredRun {
  explicit StoredRun(const std::filesystem::path& folder,
                     const campaign::StepKinds& kinds = steps::step_kinds());

  bundle::Bundle bundle;
  campaign::Plan plan;
  Timeline timeline;
  // For a shard that is judged with the others: the outcomes of their split steps, pooled.
  std::map<StepAndProfile, steps::Outcome> pooled;
};

// Nothing if the step did not begin on that profile. Throws VerifyError if the observations are not
// those that the plan calls for, or are bound to another identity. `on_action` sees each stored
// action before `sink` sees the attempt that it is part of. A shard alone is cut short.
std::optional<steps::Outcome> regrade(
    const StoredRun& run, const campaign::Step& step, const std::string& profile,
    const steps::AttemptSink& sink = {},
    const std::function<void(const steps::Action&)>& on_action = {});

// The same, but a shard is complete once it has asked its own share of the cases.
std::optional<steps::Outcome> regrade_share(
    const StoredRun& run, const campaign::Step& step, const std::string& profile,
    const steps::AttemptSink& sink = {},
    const std::function<void(const steps::Action&)>& on_action = {});

}  // namespace qualify::decide
