#include <nlohmann/json.hpp>

#include "qualify/base/file.hpp"
#include "qualify/bundle/identity.hpp"
#include "qualify/steps/action.hpp"
#include "stored.hpp"

namespace qualify::decide {
namespace {

// Reads no further than the segment with the patch's first whole run.
std::vector<std::string> patch_digests(const StoredRun& run, const bundle::Receipt& receipt) {
  std::vector<std::string> digests;
  bool whole = false;
  const auto look_at = [&](std::string_view line) {
    if (whole) {
      return;
    }
    const steps::Observation seen = steps::observation_from_json(parse_json(line));
    const auto& result = std::get<steps::KernelRun>(seen.result);
    if (std::get<steps::KernelAction>(seen.action.request).side != "patch") {
      return;
    }
    whole = result.fault.empty() || !result.identity;
    if (!result.identity) {
      digests = {receipt.identity_digest};  // it is built into qualify
    } else if (whole) {
      digests = {json_digest(result.identity->files), result.identity->digest()};
    } else {
      digests = {json_digest(result.identity->files)};
    }
  };
  for (const bundle::FileReference& segment : receipt.segments) {
    if (!whole && !run.bundle.withheld(segment.name)) {
      for_each_whole_line(bundle::segment_text(segment.name, run.bundle.read(segment)), look_at);
    }
  }
  return digests;
}

}  // namespace

std::map<std::string, std::vector<std::string>> patches_of(const StoredRun& run) {
  std::map<std::string, std::vector<std::string>> kernels;
  for (const campaign::Step& step : run.plan.campaign.steps) {
    const auto receipt = run.timeline.receipts.find({step.id, campaign::candidate_name});
    if (step.is_pre_weight() && receipt != run.timeline.receipts.end()) {
      kernels[step.id] = patch_digests(run, receipt->second);
    }
  }
  return kernels;
}

}  // namespace qualify::decide
