// Sets one profile's attempts beside a baseline's, case by case. Blame needs that control.
#pragma once

#include <string>
#include <vector>

#include "qualify/decide/decision.hpp"
#include "qualify/steps/outcome.hpp"

namespace qualify::decide {

struct PairedFailure {
  const steps::Verdict* verdict = nullptr;
  const steps::Verdict* baseline = nullptr;  // null if the baseline did not run the case

  bool baseline_passed() const { return baseline != nullptr && !baseline->failure; }
  // The baseline answered the case too, and failed it for the same cause.
  bool failed_alike() const;
  // The baseline passed, or answered and failed for another cause.
  bool is_regression() const;
  Attribution attribution() const;
};

// In the order of the attempts, and without the differences, which have a rule of their own.
// `baseline` may be null.
std::vector<PairedFailure> pair_failures(const steps::Outcome& outcome,
                                         const steps::Outcome* baseline);

std::size_t count_regressions(const steps::Outcome& outcome, const steps::Outcome* baseline);

stats::PairedPasses pair_passes(const steps::Outcome& outcome, const steps::Outcome& baseline);

// Streamed and whole, or repeated, a case is still one sample. It passes if all its attempts do.
steps::Outcome by_sample(const steps::Outcome& outcome);

// The first few, each as "CASE: MESSAGE".
std::string list_failures(const std::vector<PairedFailure>& failures);

}  // namespace qualify::decide
