#include <fmt/core.h>

#include "qualify/base/errors.hpp"
#include "qualify/bundle/layout.hpp"
#include "qualify/decide/stored_run.hpp"
#include "qualify/decide/withheld.hpp"
#include "qualify/steps/shard.hpp"

namespace qualify::decide {
namespace {

[[noreturn]] void refuse_receipt(const bundle::Receipt& receipt, std::string_view problem) {
  throw VerifyError(
      fmt::format("{}: {}", bundle::layout::receipt(receipt.step, receipt.profile), problem));
}

const char* identity_moment(const campaign::Step& step) {
  return step.id == campaign::restored_step ? bundle::moment::restored : bundle::moment::before;
}

steps::Context context_of(const StoredRun& run, const campaign::Step& step,
                          const bundle::Receipt& receipt) {
  if (step.is_pre_weight()) {
    if (receipt.identity_digest != run.plan.run.harness.sha256) {
      refuse_receipt(receipt, "is not bound to the build of qualify that holds the kernels");
    }
    return {&run.plan, &step};
  }
  const bundle::Identity* identity = run.timeline.identity(receipt.profile, identity_moment(step));
  if (identity == nullptr || identity->digest != receipt.identity_digest) {
    refuse_receipt(receipt, "is not bound to the identity that the journal records");
  }
  return {&run.plan, &step, run.plan.campaign.profile(receipt.profile), identity->server};
}

// Returns how many actions the machine asked for.
std::uint64_t run_on(steps::StepMachine& machine) {
  while (machine.paused()) {
    machine.resume();
  }
  return machine.take_actions().size();
}

}  // namespace

StoredRun::StoredRun(const std::filesystem::path& folder, const campaign::StepKinds& kinds)
    : bundle(folder), plan(campaign::read_plan(bundle, kinds)), timeline(read_timeline(bundle)) {
  for (const auto& [key, receipt] : timeline.receipts) {
    const campaign::Step* step = plan.campaign.step(receipt.step);
    if (step == nullptr || !step->runs_on(receipt.profile)) {
      refuse_receipt(receipt, "is for nothing in the plan");
    }
  }
}

std::optional<steps::Outcome> regrade_share(
    const StoredRun& run, const campaign::Step& step, const std::string& profile,
    const steps::AttemptSink& sink, const std::function<void(const steps::Action&)>& on_action) {
  const auto found = run.timeline.receipts.find({step.id, profile});
  if (found == run.timeline.receipts.end() || is_withheld(run, step, profile)) {
    return std::nullopt;
  }
  const bundle::Receipt& receipt = found->second;
  steps::StepMachine machine(context_of(run, step, receipt), sink);
  std::uint64_t asked = run_on(machine);
  run.bundle.use_observations(receipt, [&](const Json& fields) {
    steps::Observation observation = steps::observation_from_json(fields);
    if (on_action) {
      on_action(observation.action);
    }
    machine.observe(std::move(observation));
    asked += run_on(machine);
  });

  const auto journalled = run.timeline.actions_started.find({step.id, profile});
  const std::uint64_t started =
      journalled == run.timeline.actions_started.end() ? 0 : journalled->second;
  if (started > asked || started < receipt.observation_count) {
    refuse_receipt(receipt, fmt::format("holds {} observations, but the journal shows {} begun",
                                        receipt.observation_count, started));
  }
  return machine.outcome();
}

std::optional<steps::Outcome> regrade(const StoredRun& run, const campaign::Step& step,
                                      const std::string& profile, const steps::AttemptSink& sink,
                                      const std::function<void(const steps::Action&)>& on_action) {
  if (const auto pooled = run.pooled.find({step.id, profile}); pooled != run.pooled.end()) {
    return pooled->second;
  }
  std::optional<steps::Outcome> outcome = regrade_share(run, step, profile, sink, on_action);
  const steps::Shard shard = steps::shard_of(step.settings);
  if (outcome && outcome->complete() && !shard.is_whole()) {
    outcome->cut_short = fmt::format("this is shard {} of {}, which counts only with the others",
                                     shard.number, shard.count);
  }
  return outcome;
}

}  // namespace qualify::decide
