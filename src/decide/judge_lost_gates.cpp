// An unfinished step has no metrics, so no gate passes on it. But a gate may be lost already, and
// then breaking the run off must not wipe that from the record.
#include <fmt/core.h>

#include <algorithm>

#include "judgement.hpp"
#include "qualify/decide/pairing.hpp"
#include "qualify/steps/kinds.hpp"
#include "qualify/steps/shard.hpp"

namespace qualify::decide {
namespace {

// Why no result of the attempts that are left could pass the gate. Empty if one could.
std::string why_lost(const Judgement& judgement, const campaign::Gate& gate,
                     const campaign::Step& step, const steps::Outcome& so_far,
                     const campaign::Inputs& inputs) {
  if (gate.quantity() == "regressions" && gate.at_most) {
    const auto count = std::ranges::count_if(
        pair_failures(so_far, judgement.outcome(step.id, campaign::incumbent_name)),
        &PairedFailure::is_regression);
    return static_cast<double>(count) > *gate.at_most ? fmt::format("{} regressions", count) : "";
  }
  if (gate.quantity() != "pass_rate" || !gate.at_least) {
    return "";
  }
  const std::optional<double> baseline =
      gate.relative_to.empty() ? 1 : judgement.measures.at(gate.relative_to).at(gate.metric).value;
  const std::size_t failures = so_far.attempts() - so_far.passes();
  const auto planned = static_cast<double>(steps::workload_of(step, inputs).attempts);
  return baseline &&
                 (planned - static_cast<double>(failures)) / planned < *gate.at_least * *baseline
             ? fmt::format("{} failed attempts", failures)
             : "";
}

}  // namespace

void judge_lost_gates(Judgement& judgement, const campaign::Inputs& inputs) {
  for (GateResult& result : judgement.decision.gates) {
    const campaign::Step* step = judgement.campaign.step(result.gate.step());
    const steps::Outcome* so_far = judgement.outcome(result.gate.step(), campaign::candidate_name);
    if (judgement.smoke || so_far == nullptr || so_far->complete() ||
        so_far->passes() == so_far->attempts() || !steps::shard_of(step->settings).is_whole()) {
      continue;
    }
    if (const std::string why = why_lost(judgement, result.gate, *step, *so_far, inputs);
        !why.empty()) {
      result.status = Status::failed;
      judgement.block(reason::gate_failed, step->id,
                      result.gate.quantity() == "regressions" ? Attribution::candidate
                                                              : Attribution::unattributed,
                      fmt::format("the step is unfinished, but after {} the gate on {} cannot pass",
                                  why, result.gate.metric));
    }
  }
}

}  // namespace qualify::decide
