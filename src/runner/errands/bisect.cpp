// A bisection is a run of variants, each of which is given its settings when its turn comes.
#include "qualify/runner/bisect.hpp"

#include <array>
#include <nlohmann/json.hpp>

#include "failed_checks.hpp"
#include "launches.hpp"
#include "qualify/base/text.hpp"
#include "qualify/campaign/earlier.hpp"
#include "qualify/runner/check.hpp"
#include "trial.hpp"

namespace qualify::runner {
namespace {

using stats::Subset;

constexpr std::size_t most_launches = 48;
constexpr double default_budget = 1800;

class Bisector {
 public:
  Bisector(const FailedChecks& checks, const Launches& launches, Progress& progress)
      : checks_(checks), launches_(launches), progress_(progress) {}

  Subset everything() const { return stats::find_culprits(launches_.changes.size(), {}).rest; }

  bool choose_launch(const fs::path& bundle, campaign::Access& access) {
    if (!tried_.empty()) {
      const decide::StoredRun so_far(bundle);
      learn(decide::decide(so_far));
    }
    const std::optional<Subset> next = search().next;
    if (next) {
      progress_.begin(fmt::format("Launch {}: {}", tried_.size() + 1,
                                  next->empty() ? "no change" : joined(named(*next), ", ")));
      launches_.give(access, *next);
      tried_.push_back(*next);
    }
    return next.has_value();
  }

  void learn(const decide::Decision& decision) {
    for (std::size_t index = 0; index < std::min(tried_.size(), decision.variants.size());
         ++index) {
      const decide::Decision& variant = decision.variants[index];
      results_.emplace(tried_[index], checks_.result_of(variant));
      if (const decide::Finding* failure = checks_.repeated_in(variant)) {
        failures_.emplace(tried_[index], *failure);
      }
    }
  }

  void conclude(Bisection& found) {
    // Unless the search itself ended the trial, only a failure of the last launch is a result.
    if (found.run.decision && !tried_.empty() && !results_.contains(tried_.back())) {
      learn(*found.run.decision);
      if (!failures_.contains(tried_.back())) {
        results_.erase(tried_.back());
      }
    }
    constexpr std::array words = {"fails", "passes", "does_not_start", "unclear"};
    for (const Subset& subset : tried_) {
      const stats::Trial result =
          results_.contains(subset) ? results_[subset] : stats::Trial::unclear;
      found.launches.push_back({variant_name(found.launches.size()), named(subset),
                                words.at(static_cast<std::size_t>(result))});
    }
    const stats::Culprits culprits = search();
    found.settings = named(everything());
    found.finished = !culprits.next;
    found.causes = mapped(culprits.causes, [&](const Subset& one) { return cause_of(one); });
    if (is(culprits.rest, stats::Trial::passes) && !found.causes.empty()) {
      found.harmless = named(culprits.rest);
    }
  }

  static std::string variant_name(std::size_t index) { return fmt::format("launch-{}", index + 1); }

 private:
  stats::Culprits search() const {
    return stats::find_culprits(launches_.changes.size(), results_);
  }

  bool is(const Subset& subset, stats::Trial result) const {
    return results_.contains(subset) && results_.at(subset) == result;
  }

  std::vector<std::string> named(const Subset& subset) const {
    return mapped(subset, [&](std::size_t one) { return launches_.changes[one].text(); });
  }

  Cause cause_of(const Subset& subset) const {
    Cause cause{.settings = named(subset), .failure = failures_.at(subset).headline()};
    for (const std::size_t one : subset) {
      Subset others = subset;
      others.erase(one);
      if (is(others, stats::Trial::does_not_start)) {
        cause.needed_to_start.push_back(launches_.changes[one].text());
      }
    }
    return cause;
  }

  const FailedChecks& checks_;
  const Launches& launches_;
  Progress& progress_;
  std::vector<Subset> tried_;
  std::map<Subset, stats::Trial> results_;
  std::map<Subset, decide::Finding> failures_;
};

// Each stands for the whole candidate, so that all its files are hashed before any downtime.
Json variants_of(Json table, const Launches& launches, const Subset& everything) {
  for (const char* key :
       {"url", "start", "stop", "close", "open", "container", "identity_command", "log_command",
        "mounts", "router_url", "files", "reclaim_page_cache", "env", "unset"}) {
    table.erase(key);
  }
  campaign::Access access;
  launches.give(access, everything);
  table["command"] = access.command;
  table["env"] = access.environment;
  table["inherit"] = !launches.inherited.empty();
  if (!access.unset.empty()) {
    table["unset"] = access.unset;
  }
  Json variants = Json::array();
  while (variants.size() < most_launches) {
    table["name"] = Bisector::variant_name(variants.size());
    variants.push_back(table);
  }
  return variants;
}

}  // namespace

Bisection bisect(const decide::StoredRun& run, const decide::Decision& refusal,
                 const std::string& candidate, const campaign::LoadedCampaign& servers,
                 RunOptions options, Progress& progress) {
  const campaign::Profile& profile = *servers.campaign.profile(candidate);
  const FailedChecks checks(run, refusal, candidate);
  const Launches launches = launches_in(run, servers, profile);
  Bisector bisector(checks, launches, progress);
  Bisection found;
  const campaign::LoadedCampaign loaded = with_steps_of(run.plan, servers, [&](Json& document) {
    found.checks = checks.cut_down(document);
    document["name"] = servers.campaign.name + "-bisect";
    document["variant"] = variants_of(profile_table(servers.written, profile).json(), launches,
                                      bisector.everything());
    document.erase(campaign::candidate_name);
    document["budget"] = options.budget.value_or(default_budget);
  });
  check_on_this_host(loaded);
  options.store /= "bisections";
  options.errand = {campaign::Errand::bisect, run.bundle.seal_sha256().value()};
  found.run = run_steered(loaded, options, progress, [&](RunContext& context) {
    context.steering.choose_launch = [&](const fs::path& bundle, campaign::Access& access) {
      return bisector.choose_launch(bundle, access);
    };
  });
  bisector.conclude(found);
  return found;
}

}  // namespace qualify::runner
