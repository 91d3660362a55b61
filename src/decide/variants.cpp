#include "qualify/base/basics.hpp"
#include "qualify/bundle/records.hpp"
#include "qualify/protocol/startup_log.hpp"
#include "rules/rules.hpp"

namespace qualify::decide {
namespace {

using campaign::candidate_name;

class VariantView {
 public:
  VariantView(const campaign::Campaign& campaign, const std::string& variant)
      : variants_(campaign.variants()), variant_(variant) {}

  template <typename Table, typename ProfileOf>
  void narrow(Table& table, ProfileOf profile_of) const {
    Table kept;
    while (!table.empty()) {
      auto entry = table.extract(table.begin());
      if (rename(profile_of(entry))) {
        kept.insert(std::move(entry));
      }
    }
    table = std::move(kept);
  }

  template <typename Record>
  void narrow(std::vector<Record>& records) const {
    std::vector<Record> kept;
    for (Record& record : records) {
      if (rename(record.profile)) {
        kept.push_back(std::move(record));
      }
    }
    records = std::move(kept);
  }

  bool is_another(const std::string& profile) const {
    return profile != variant_ && has(variants_, profile);
  }

 private:
  // False if it is to be left out.
  bool rename(std::string& profile) const {
    if (profile == variant_) {
      profile = candidate_name;
      return true;
    }
    return !is_another(profile);
  }

  std::vector<std::string> variants_;
  const std::string& variant_;
};

constexpr auto in_key = [](auto& entry) -> std::string& { return entry.key(); };
constexpr auto in_first = [](auto& entry) -> std::string& { return entry.key().first; };
constexpr auto in_second = [](auto& entry) -> std::string& { return entry.key().second; };
constexpr auto in_value = [](auto& entry) -> std::string& { return entry.value(); };

// A finding that every variant has is the run's. Any other says whose it is.
std::vector<Finding> gather_findings(const std::vector<Decision>& variants,
                                     std::vector<Finding> Findings::*list) {
  std::vector<Finding> all;
  for (const Decision& decision : variants) {
    for (Finding finding : decision.*list) {
      const bool shared = std::ranges::all_of(
          variants, [&](const Decision& other) { return has(other.*list, finding); });
      if (!shared) {
        finding.message = fmt::format("variant {}: {}", decision.variant, finding.message);
      }
      if (!shared || &decision == &variants.front()) {
        all.push_back(std::move(finding));
      }
    }
  }
  return all;
}

template <typename Map>
void merge_by_profile(const Map& part, const std::string& variant, Map& all) {
  for (const auto& [profile, value] : part) {
    all.emplace(profile == candidate_name ? variant : profile, value);
  }
}

void add_variant(const Decision& variant, bool first, Decision& all) {
  merge_by_profile(variant.identities, variant.variant, all.identities);
  merge_by_profile(variant.metrics, variant.variant, all.metrics);
  merge_by_profile(variant.startups, variant.variant, all.startups);
  for (StepResult result : variant.steps) {
    if (result.profile == candidate_name) {
      result.profile = variant.variant;
    } else if (!first) {
      continue;
    }
    all.steps.push_back(std::move(result));
  }
}

}  // namespace

Evidence evidence_of_variant(Evidence run, const std::string& variant) {
  const VariantView view(run.campaign, variant);
  Timeline& timeline = run.timeline;
  // Once a variant has been probed to the end, time that runs out is another's concern. A variant
  // that cannot be stopped is everyone's.
  if (timeline.identity(variant, bundle::moment::after) != nullptr) {
    std::erase_if(timeline.failures, [](const bundle::FailureObserved& failure) {
      return failure.cause == bundle::cause::max_downtime || failure.cause == bundle::cause::budget;
    });
  }
  for (bundle::FailureObserved& failure : timeline.failures) {
    // The kernel does not say whom it killed, but a variant that died of it accounts for one.
    static const std::set<std::string_view> sudden_ends = {
        bundle::cause::crashed, name_of(protocol::StartupFailure::out_of_memory),
        name_of(protocol::StartupFailure::weights_do_not_fit)};
    if (view.is_another(failure.profile) && sudden_ends.contains(failure.cause) &&
        timeline.oom_kills > 0) {
      --timeline.oom_kills;
    }
    if (failure.cause == bundle::cause::stop_failed && view.is_another(failure.profile)) {
      failure = {"", failure.cause, fmt::format("variant {} {}", failure.profile, failure.message)};
    }
  }
  view.narrow(timeline.identities, in_first);
  view.narrow(timeline.states, in_first);
  view.narrow(timeline.other_looks, in_key);
  view.narrow(timeline.restarted, in_value);
  view.narrow(timeline.memory, in_key);
  view.narrow(timeline.startups, in_key);
  view.narrow(timeline.receipts, in_second);
  view.narrow(timeline.splits, in_second);
  view.narrow(timeline.reclaims);
  view.narrow(timeline.failures);
  view.narrow(timeline.endings);
  for (Interruption& interruption : timeline.interruptions) {
    view.narrow(interruption.failures);
  }
  view.narrow(run.outcomes, in_second);
  run.campaign = as_sole_candidate(std::move(run.campaign), variant);
  run.variant = variant;
  return run;
}

Decision decision_on_all(std::vector<Decision> variants, const campaign::Campaign& campaign) {
  Decision all = variants.front();
  all.variant.clear();
  all.profiles = mapped(campaign.profiles, &campaign::Profile::name);
  all.identities.clear();
  all.metrics.clear();
  all.startups.clear();
  all.steps.clear();
  all.untested.clear();
  const bool any_passed = std::ranges::any_of(variants, &Decision::promote);
  all.gates.clear();
  all.comparisons.clear();

  for (const Decision& variant : variants) {
    add_variant(variant, &variant == &variants.front(), all);
    // It matters for those that someone might deploy.
    if (variant.promote() || !any_passed) {
      all.untested.insert(variant.untested.begin(), variant.untested.end());
    }
  }
  for (const auto list : {&Decision::reasons, &Decision::notes, &Decision::friction}) {
    all.*list = gather_findings(variants, list);
  }
  all.judged = {.outcome =
                    all.promote() ? campaign::judged_as::passed : campaign::judged_as::undecided};
  all.variants = std::move(variants);
  return all;
}

}  // namespace qualify::decide
