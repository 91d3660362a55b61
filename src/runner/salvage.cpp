#include "salvage.hpp"

#include "qualify/evidence/layout.hpp"

namespace qualify::runner {
namespace {

void write_owed_receipt(const gate::Run& run, const campaign::Step& step,
                        const std::string& profile, Recorder& recorder) {
  evidence::Receipt receipt{step.id, profile, run.bundle.plan_sha256(),
                            run.plan.run.harness.sha256};
  if (!step.is_pre_weight()) {
    const evidence::Identity* identity = run.history.identity(profile, evidence::moment::before);
    receipt.identity_digest = identity->digest;
    receipt.reused_digests = identity->reused_digests;
  }
  evidence::gather_segments(run.bundle.folder(), evidence::layout::observations(step.id, profile),
                            receipt);
  recorder.record_receipt(receipt);
}

}  // namespace

void salvage(const gate::Run& run, Recorder& recorder) {
  const campaign::Campaign& campaign = run.plan.campaign;
  recorder.record(evidence::RunReopened{});
  for (const auto& begun : run.history.actions_started) {
    const campaign::Step& step = *campaign.step(begun.first.first);
    // The check of the restored incumbent is made anew instead.
    if (!run.history.receipts.contains(begun.first) && step.id != campaign::restored_step) {
      recorder.write([&] { write_owed_receipt(run, step, begun.first.second, recorder); });
    }
  }
}

}  // namespace qualify::runner
