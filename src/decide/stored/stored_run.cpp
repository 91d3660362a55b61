#include "qualify/decide/stored_run.hpp"

#include <nlohmann/json.hpp>

#include "qualify/base/errors.hpp"
#include "qualify/bundle/layout.hpp"
#include "qualify/bundle/version.hpp"

namespace qualify::decide {
namespace {

// Empty if nothing is wrong with it.
std::string fault_of(const bundle::Receipt& receipt, const StoredRun& run) {
  const campaign::Step* step = run.plan.campaign.step(receipt.step);
  if (step == nullptr || !step->runs_on(receipt.profile)) {
    return "is for nothing in the plan";
  }
  if (step->is_pre_weight()) {
    if (receipt.identity_digest != run.plan.run.harness.sha256) {
      return "is not bound to the build of qualify that holds the kernels";
    }
  } else if (const bundle::Identity* identity = run.identity_behind(receipt);
             identity == nullptr || identity->digest != receipt.identity_digest) {
    return "is not bound to the identity that the journal records";
  }
  const std::uint64_t begun = run.timeline.actions_begun(receipt);
  return begun < receipt.observation_count
             ? fmt::format("holds {} observations, but the journal shows {} begun",
                           receipt.observation_count, begun)
             : "";
}

// A setting names an input by its digest, so no key need be known.
void add_inputs_in(const Json& setting, const bundle::Bundle& bundle,
                   std::set<std::string>& files) {
  if (setting.is_structured()) {
    std::ranges::for_each(setting, [&](const Json& part) { add_inputs_in(part, bundle, files); });
  } else if (setting.is_string()) {
    const std::string name = campaign::input_named(setting);
    if (bundle.sealed_files().contains(name) || bundle.withheld(name)) {
      files.insert(name);
    }
  }
}

// Its plan has room for more launches than it will need.
void drop_untried_variants(const Timeline& timeline, campaign::Campaign& campaign) {
  const std::vector<std::string> variants = campaign.variants();
  for (const std::string& name : variants) {
    if (name != variants.front() &&
        !has(timeline.changes, name, &bundle::ChangeIntended::profile) &&
        !has(timeline.failures, name, &bundle::FailureObserved::profile)) {
      remove_profile(campaign, name);
    }
  }
}

}  // namespace

StoredRun::StoredRun(const fs::path& folder, const campaign::StepKinds& kinds)
    : bundle(folder), plan(campaign::read_plan(bundle, kinds)), timeline(read_timeline(bundle)) {
  if (plan.run.is_bisection()) {
    drop_untried_variants(timeline, plan.campaign);
    plan.as_run = plan.campaign;
  }
  for (const auto& [key, one] : timeline.receipts) {
    if (const std::string fault = fault_of(one, *this); !fault.empty()) {
      throw VerifyError(
          fmt::format("{}: {}", bundle::layout::receipt(one.step, one.profile), fault));
    }
  }
  if (const auto file = bundle.sealed_file(bundle::layout::decision)) {
    bundle.use_json(*file, [&](const Json& fields) { fields.get_to(sealed_decision.emplace()); });
  }
}

bool StoredRun::is_of_this_build() const {
  return plan.run.harness.sha256 == bundle::own_build();
}

const bundle::Receipt* StoredRun::receipt(const campaign::Step& step,
                                          const std::string& profile) const {
  const auto found = timeline.receipts.find({step.id, profile});
  return found == timeline.receipts.end() ? nullptr : &found->second;
}

const bundle::Identity* StoredRun::identity_behind(const bundle::Receipt& receipt) const {
  return timeline.identity(receipt.profile, receipt.step == campaign::restored_step
                                                ? bundle::moment::restored
                                                : bundle::moment::before);
}

const StepResult* StoredRun::sealed_result(const std::string& step,
                                           const std::string& profile) const {
  if (sealed_decision) {
    for (const StepResult& result : sealed_decision->steps) {
      if (result.step == step && result.profile == profile) {
        return &result;
      }
    }
  }
  return nullptr;
}

std::set<std::string> StoredRun::files_behind(const campaign::Step& step) const {
  std::set<std::string> files;
  add_inputs_in(plan.stored_settings(step), bundle, files);
  for (const std::string& profile : step.profiles) {
    if (const bundle::Receipt* found = receipt(step, profile)) {
      std::ranges::transform(found->segments, std::inserter(files, files.end()),
                             &bundle::FileReference::name);
    }
  }
  return files;
}

bool StoredRun::withholds(const campaign::Step& step) const {
  return std::ranges::any_of(files_behind(step),
                             [&](const std::string& name) { return bundle.withheld(name); });
}

void StoredRun::require_trusted(const std::vector<bundle::PublicKey>& trusted) const {
  const std::string signer = bundle.signer().id();
  if (!trusted.empty() && !has(trusted, signer, &bundle::PublicKey::id)) {
    throw VerifyError(fmt::format("{}: the bundle was signed by {}, which is not trusted",
                                  bundle::layout::public_key, signer));
  }
}

}  // namespace qualify::decide
