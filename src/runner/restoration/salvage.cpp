#include <nlohmann/json.hpp>

#include "qualify/base/basics.hpp"
#include "qualify/bundle/layout.hpp"
#include "restore.hpp"
#include "serving/memory_sampler.hpp"

namespace qualify::runner {
namespace {

void write_owed_receipt(const decide::StoredRun& run, const campaign::Step& step,
                        const std::string& profile, Recorder& recorder) {
  bundle::Receipt receipt{step.id, profile, run.bundle.plan_sha256(), run.plan.run.harness.sha256};
  if (const auto earlier = run.timeline.receipts.find({step.id, profile});
      earlier != run.timeline.receipts.end()) {
    receipt = earlier->second;
  } else if (!step.is_pre_weight()) {
    const bundle::Identity* identity = run.timeline.identity(profile, bundle::moment::before);
    receipt.identity_digest = identity->digest;
    receipt.reused_digests = identity->reused_digests;
  }
  bundle::gather_segments(run.bundle.folder(), bundle::layout::observations(step.id, profile),
                          receipt);
  recorder.record_receipt(receipt);
}

void keep_memory_peaks(const std::string& profile, Recorder& recorder) {
  const fs::path peaks = recorder.bundle().folder() / peaks_file(profile);
  if (fs::exists(peaks)) {
    record_memory(recorder, profile, parse_json(read_file(peaks)));
  }
}

}  // namespace

void salvage(const decide::StoredRun& run, Recorder& recorder) {
  const campaign::Campaign& campaign = run.plan.campaign;
  recorder.record(bundle::RunReopened{});
  for (const decide::StepAndProfile& owed : run.timeline.owed_receipts) {
    // The check of the restored incumbent is made anew instead.
    if (owed.first != campaign::restored_step) {
      recorder.write(
          [&] { write_owed_receipt(run, *campaign.step(owed.first), owed.second, recorder); });
    }
  }
  for (const campaign::Profile& profile : campaign.profiles) {
    recorder.write([&] { keep_memory_peaks(profile.name, recorder); });
  }
}

}  // namespace qualify::runner
