// A run's grades: as it sealed them, or as this build's steps give them from its observations.
#pragma once

#include "qualify/decide/stored_run.hpp"
#include "qualify/steps/machine.hpp"

namespace qualify::decide {

using Outcomes = std::map<StepAndProfile, steps::Outcome>;

struct Grades {
  Outcomes outcomes;  // a shard's are complete once it has asked its own share
  std::vector<std::string> not_regraded;
  // Steps that ran, and have no grades to be had: in format 1, those that were not regraded.
  std::set<std::string> ungraded;
  Findings differences;  // of today's grades from the sealed ones
  bool pooled = false;   // the outcomes of split steps are those of all the shards
};

// The audit. Each step is replayed over its observations, and where that does not complete, its
// sealed grades count. Throws VerifyError instead if this very build made the bundle.
Grades audited_grades(const StoredRun& run);

using SinkFor =
    std::function<steps::AttemptSink(const std::string& step, const std::string& profile)>;

// The same, but only a step that has no sealed grades is replayed.
Grades sealed_grades(const StoredRun& run, const SinkFor& sink_for = {});

// One step on one profile, by the same choice. `sink` sees each attempt, or none if there are no
// grades to be had.
std::optional<steps::Outcome> read_attempts(const StoredRun& run, const campaign::Step& step,
                                            const std::string& profile,
                                            const steps::AttemptSink& sink = {});

// Always by replay. Nothing if the step did not begin there; VerifyError if it does not complete.
std::optional<steps::Outcome> regrade(const StoredRun& run, const campaign::Step& step,
                                      const std::string& profile,
                                      const steps::AttemptSink& sink = {});

}  // namespace qualify::decide
