#include "qualify/decide/timeline.hpp"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "qualify/base/errors.hpp"

namespace qualify::decide {
namespace {

namespace moment = bundle::moment;

// Each process counts time from its own start.
void append_series(const bundle::MemorySeries& later, std::vector<bundle::MemorySeries>& all) {
  const auto earlier = std::ranges::find(all, later.scope, &bundle::MemorySeries::scope);
  if (earlier == all.end()) {
    all.push_back(later);
    return;
  }
  earlier->fresh_mib = std::max(earlier->fresh_mib, later.fresh_mib);
  const std::int64_t offset = earlier->at_ms.empty() ? 0 : earlier->at_ms.back();
  for (const std::int64_t at_ms : later.at_ms) {
    earlier->at_ms.push_back(offset + at_ms);
  }
  earlier->mib.insert(earlier->mib.end(), later.mib.begin(), later.mib.end());
}

bool goes_on_from(const bundle::Receipt& earlier, const bundle::Receipt& later) {
  return std::ranges::mismatch(earlier.segments, later.segments).in1 == earlier.segments.end();
}

// The plain signs. The next spell's checks are held to the same first look and baseline.
bool restoration_failed(const Timeline& timeline) {
  const auto* state = timeline.state(campaign::incumbent_name, moment::restored);
  const auto* first = timeline.identity(campaign::incumbent_name, moment::before);
  const auto* last = timeline.identity(campaign::incumbent_name, moment::restored);
  const bundle::Snapshot* before = timeline.snapshot(moment::before);
  const bundle::Snapshot* after = timeline.snapshot(moment::restored);
  return timeline.incumbent_closed || (state != nullptr && !state->ready) ||
         (first != nullptr && last != nullptr && !identity_drift(*first, *last).empty()) ||
         (before != nullptr && after != nullptr &&
          !snapshot_changes(*before, *after, 1).faults.empty());
}

class TimelineReader {
 public:
  TimelineReader(const bundle::Bundle& bundle, Timeline& timeline)
      : bundle_(bundle), timeline_(timeline) {}

  void operator()(const bundle::PhaseEntered&) {}
  void operator()(const bundle::OwnerVerified& owner) {
    timeline_.owners[owner.role] = owner.owner;
  }
  void operator()(const bundle::FailureObserved& failure) { timeline_.failures.push_back(failure); }
  void operator()(const bundle::Switched&) { timeline_.switched = true; }
  void operator()(const bundle::TrialEnded& ending) { timeline_.endings.push_back(ending); }
  void operator()(const bundle::StartupObserved& startup) {
    timeline_.startups[startup.profile] = startup;
  }
  void operator()(const bundle::PageCacheReclaimed& reclaim) {
    timeline_.reclaims.push_back(reclaim);
  }
  void operator()(const bundle::StateObserved& state) {
    timeline_.states[{state.profile, state.moment}] = state;
  }

  void operator()(const bundle::ChangeIntended& change) {
    timeline_.changes.push_back(change);
    timeline_.changed_in_last_spell = true;
    if (change.profile == campaign::incumbent_name && change.change == "stop") {
      timeline_.incumbent_stopped_in_last_spell = true;
    }
    timeline_.incumbent_closed = timeline_.incumbent_closed || change.change == "close";
  }

  void operator()(const bundle::ChangeEnded& change) {
    if (!change.succeeded) {
      timeline_.failed_changes.push_back(change);
    } else if (change.change == "open") {
      timeline_.incumbent_closed = false;
    } else if (change.seconds) {
      timeline_.change_seconds[{change.profile, change.change}] = *change.seconds;
    }
  }

  void operator()(const bundle::RunEnded& end) {
    timeline_.end = end;
    for (auto& [key, state] : timeline_.states) {
      if (key.second == moment::probing && !std::exchange(state.ready, true)) {
        timeline_.failures.push_back(
            {state.profile, bundle::cause::stalled,
             "may have hung: when the run was cut short, a request had taken far longer than any "
             "that it answered"});
      }
    }
  }

  void operator()(const bundle::RunReopened&) {
    hand_over();
    ++timeline_.reopenings;
  }

  void operator()(const bundle::RunResumed& resumed) {
    Interruption& interruption = timeline_.interruptions.emplace_back(Interruption{
        .signal = timeline_.end ? timeline_.end->signal : 0, .resumed_at = resumed.at});
    std::ranges::copy_if(timeline_.failures, std::back_inserter(interruption.failures),
                         is_circumstantial);
    std::erase_if(timeline_.failures, is_circumstantial);
    interruption.restoration_failed = restoration_failed(timeline_);
    hand_over();
    timeline_.reopenings = 0;
    timeline_.changed_in_last_spell = false;
    timeline_.incumbent_stopped_in_last_spell = false;
    timeline_.incumbent_closed = false;  // the operator has put that right, or the checks will fail
    timeline_.snapshots.clear();
    for (const auto& [key, receipt] : timeline_.receipts) {
      std::uint64_t& started = timeline_.actions_started[key];
      if (started > receipt.observation_count) {
        timeline_.splits[key].repeated_actions += started - receipt.observation_count;
        started = receipt.observation_count;
      }
      may_go_on_.insert(key);
    }
  }

  void operator()(const bundle::ActionsStarted& actions) {
    const StepAndProfile key(actions.step, actions.profile);
    timeline_.actions_started[key] += actions.count;
    timeline_.owed_receipts.insert(key);
    if (actions.step == campaign::restored_step ||
        actions.step.starts_with(campaign::repeat_prefix)) {
      return;
    }
    if (auto last_look = timeline_.identities.extract({actions.profile, moment::after})) {
      timeline_.other_looks[actions.profile].push_back(std::move(last_look.mapped()));
    }
  }

  void operator()(const bundle::IdentityObserved& observed) {
    const auto identity = read<bundle::Identity>(observed.file);
    const std::string& profile = observed.profile;
    if (observed.moment == moment::after && identity.process != port_owners_[profile]) {
      timeline_.restarted.insert(profile);
    }
    if (observed.moment == moment::before) {
      port_owners_[profile] = identity.process;
    }
    // Receipts are bound to the first look, so no later one takes its place.
    if (!timeline_.identities.emplace(std::pair(profile, observed.moment), identity).second &&
        observed.moment != moment::frozen) {
      timeline_.other_looks[profile].push_back(identity);
    }
  }

  void operator()(const bundle::MemoryObserved& observed) {
    for (const auto& series : read<std::vector<bundle::MemorySeries>>(observed.file)) {
      append_series(series, timeline_.memory[observed.profile]);
    }
  }

  void operator()(const bundle::SnapshotTaken& taken) {
    const auto snapshot = read<bundle::Snapshot>(taken.file);
    // The count begins again at each boot.
    if (taken.moment == moment::restored && oom_kills_ && snapshot.oom_kills > oom_kills_) {
      timeline_.oom_kills += *snapshot.oom_kills - *oom_kills_;
    }
    oom_kills_ = snapshot.oom_kills;
    timeline_.snapshots[taken.moment] = snapshot;
  }

  void operator()(const bundle::ReceiptWritten& written) {
    const auto receipt = read<bundle::Receipt>(written.file);
    if (receipt.plan_sha256 != bundle_.plan_sha256()) {
      throw VerifyError(written.file.name + ": belongs to another plan");
    }
    const StepAndProfile key(receipt.step, receipt.profile);
    // A second receipt that left out any of the first would let a step be run until it passed.
    if (const auto earlier = timeline_.receipts.find(key); earlier != timeline_.receipts.end()) {
      if (may_go_on_.erase(key) == 0 || !goes_on_from(earlier->second, receipt)) {
        throw VerifyError(written.file.name + ": repeats an earlier receipt");
      }
      timeline_.splits.try_emplace(key);
    }
    timeline_.receipts[key] = receipt;
    timeline_.owed_receipts.erase(key);
  }

  // A spell that is still going, or was killed, has begun actions that no receipt has yet.
  void finish() {
    for (const StepAndProfile& key : timeline_.owed_receipts) {
      if (may_go_on_.contains(key)) {
        timeline_.actions_started[key] = timeline_.receipts.at(key).observation_count;
      }
    }
  }

 private:
  template <typename T>
  T read(const bundle::FileReference& file) const {
    T value;
    bundle_.use_json(file, [&](const Json& fields) { fields.get_to(value); });
    return value;
  }

  // Whoever takes over checks the incumbent anew.
  void hand_over() {
    const StepAndProfile check(campaign::restored_step, campaign::incumbent_name);
    timeline_.receipts.erase(check);
    timeline_.actions_started.erase(check);
    timeline_.owed_receipts.erase(check);
    timeline_.states.erase({campaign::incumbent_name, moment::restored});
    timeline_.identities.erase({campaign::incumbent_name, moment::restored});
    timeline_.snapshots.erase(moment::restored);
    timeline_.end.reset();
    ++timeline_.handovers;
  }

  const bundle::Bundle& bundle_;
  Timeline& timeline_;
  std::set<StepAndProfile> may_go_on_;
  std::map<std::string, std::string> port_owners_;  // at each profile's latest `before`
  std::optional<std::int64_t> oom_kills_;           // at the latest snapshot
};

template <typename Map>
const typename Map::mapped_type* entry_or_null(const Map& map, const typename Map::key_type& key) {
  const auto found = map.find(key);
  return found == map.end() ? nullptr : &found->second;
}

}  // namespace

const bundle::Identity* Timeline::identity(const std::string& profile,
                                           const std::string& moment) const {
  return entry_or_null(identities, {profile, moment});
}

const bundle::StateObserved* Timeline::state(const std::string& profile,
                                             const std::string& moment) const {
  return entry_or_null(states, {profile, moment});
}

const bundle::Snapshot* Timeline::snapshot(const std::string& moment) const {
  return entry_or_null(snapshots, moment);
}

Timeline read_timeline(const bundle::Bundle& bundle) {
  Timeline timeline;
  TimelineReader reader(bundle, timeline);
  bundle.use_records([&](const bundle::Record& record) { std::visit(reader, record); });
  reader.finish();
  return timeline;
}

bool is_circumstantial(const bundle::FailureObserved& failure) {
  namespace cause = bundle::cause;
  static const std::set<std::string_view> causes = {
      cause::not_serving,        cause::port_taken,   cause::still_busy,   cause::max_downtime,
      cause::device_reservation, cause::close_failed, cause::check_failed, cause::no_owner,
      cause::wrong_owner,        cause::budget};
  return causes.contains(failure.cause);
}

bool can_be_resumed(const campaign::Campaign& campaign, const Timeline& timeline) {
  const auto leaves_the_rest_standing = [&](const bundle::FailureObserved& failure) {
    const campaign::Profile* profile = campaign.profile(failure.profile);
    return is_circumstantial(failure) ||
           (profile != nullptr && profile->variant && failure.cause != bundle::cause::stop_failed);
  };
  return timeline.end && std::ranges::all_of(timeline.failures, leaves_the_rest_standing) &&
         (timeline.end->signal != 0 || std::ranges::any_of(timeline.failures, is_circumstantial));
}

// In the record of a switch back, the two have traded names.
std::string outcome_of_switch(const campaign::RunFacts& facts, const Timeline& timeline) {
  const bool is_back = facts.errand->kind == campaign::Errand::switch_back;
  if (timeline.switched) {
    return is_back ? "Switched back: the earlier incumbent serves"
                   : "Switched: the candidate serves";
  }
  const auto* state = timeline.state(campaign::incumbent_name, moment::restored);
  if (timeline.changes.empty()) {
    if (!timeline.failures.empty()) {
      return "Not switched: nothing was changed";
    }
  } else if (state == nullptr || restoration_failed(timeline)) {
    return "Not switched, and what served before is not known to be back";
  }
  return is_back ? "Not switched back: the candidate serves" : "Not switched: the incumbent serves";
}

std::vector<std::string> changes_during_the_run(const Timeline& timeline,
                                                const std::string& profile,
                                                const bundle::Identity& before) {
  const bundle::Identity* after = timeline.identity(profile, moment::after);
  if (after == nullptr) {
    return {"it was not observed again after its last probe"};
  }
  std::vector<std::string> changes = bundle::identity_drift(before, *after);
  if (const auto looks = timeline.other_looks.find(profile); looks != timeline.other_looks.end()) {
    for (const bundle::Identity& look : looks->second) {
      std::ranges::copy(bundle::identity_drift(before, look), std::back_inserter(changes));
    }
  }
  if (before.unbound.empty() && !after->unbound.empty()) {
    return changes;
  }
  if (timeline.restarted.contains(profile)) {
    changes.emplace_back("another process holds its port");
  }
  const bundle::Identity* frozen = timeline.identity(profile, moment::frozen);
  if (frozen != nullptr && frozen->files != before.files) {
    changes.emplace_back("its files changed between the freeze and its start");
  }
  return changes;
}

std::uint64_t Timeline::actions_begun(const bundle::Receipt& receipt) const {
  const std::uint64_t* count = entry_or_null(actions_started, {receipt.step, receipt.profile});
  return count == nullptr ? 0 : *count;
}

bool Timeline::split_flatters_candidate(const std::string& step, const std::string& profile) const {
  const Split* split = entry_or_null(splits, {step, profile});
  return profile != campaign::candidate_name && split != nullptr && split->repeated_actions > 1;
}

}  // namespace qualify::decide
