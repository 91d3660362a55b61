#include "qualify/gate/history.hpp"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "qualify/campaign/campaign.hpp"
#include "qualify/evidence/causes.hpp"
#include "qualify/evidence/errors.hpp"
#include "qualify/evidence/identity_differences.hpp"

namespace qualify::gate {
namespace {

namespace moment = evidence::moment;

// Each process counts time from its own start.
void append_series(const evidence::MemorySeries& later, std::vector<evidence::MemorySeries>& all) {
  const auto earlier = std::ranges::find(all, later.scope, &evidence::MemorySeries::scope);
  if (earlier == all.end()) {
    all.push_back(later);
    return;
  }
  const std::int64_t offset = earlier->at_ms.empty() ? 0 : earlier->at_ms.back();
  for (const std::int64_t at_ms : later.at_ms) {
    earlier->at_ms.push_back(offset + at_ms);
  }
  earlier->mib.insert(earlier->mib.end(), later.mib.begin(), later.mib.end());
}

bool goes_on_from(const evidence::Receipt& earlier, const evidence::Receipt& later) {
  return std::ranges::mismatch(earlier.segments, later.segments).in1 == earlier.segments.end();
}

// The plain signs. The next spell's checks are held to the same first look and baseline.
bool restoration_failed(const History& history) {
  const auto* state = history.state(campaign::incumbent_name, moment::restored);
  const auto* first = history.identity(campaign::incumbent_name, moment::before);
  const auto* last = history.identity(campaign::incumbent_name, moment::restored);
  const evidence::Snapshot* before = history.snapshot(moment::before);
  const evidence::Snapshot* after = history.snapshot(moment::restored);
  return history.incumbent_closed || (state != nullptr && !state->ready) ||
         (first != nullptr && last != nullptr && !identity_drift(*first, *last).empty()) ||
         (before != nullptr && after != nullptr &&
          !snapshot_changes(*before, *after, 1).faults.empty());
}

class HistoryReader {
 public:
  HistoryReader(const evidence::Bundle& bundle, History& history)
      : bundle_(bundle), history_(history) {}

  void operator()(const evidence::PhaseEntered&) {}
  void operator()(const evidence::OwnerVerified& owner) {
    history_.owners[owner.role] = owner.owner;
  }
  void operator()(const evidence::FailureObserved& failure) {
    history_.failures.push_back(failure);
  }
  void operator()(const evidence::StartupObserved& startup) {
    history_.startups[startup.profile] = startup;
  }
  void operator()(const evidence::PageCacheReclaimed& reclaim) {
    history_.reclaims.push_back(reclaim);
  }
  void operator()(const evidence::StateObserved& state) {
    history_.states[{state.profile, state.moment}] = state;
  }

  void operator()(const evidence::ChangeIntended& change) {
    history_.changes.push_back(change);
    history_.changed_in_last_spell = true;
    if (change.profile == campaign::incumbent_name && change.change == "stop") {
      history_.incumbent_stopped_in_last_spell = true;
    }
    history_.incumbent_closed = history_.incumbent_closed || change.change == "close";
  }

  void operator()(const evidence::ChangeEnded& change) {
    if (!change.succeeded) {
      history_.failed_changes.push_back(change);
    } else if (change.change == "open") {
      history_.incumbent_closed = false;
    }
  }

  void operator()(const evidence::RunEnded& end) {
    history_.end = end;
    for (auto& [key, state] : history_.states) {
      if (key.second == moment::probing && !std::exchange(state.ready, true)) {
        history_.failures.push_back(
            {state.profile, evidence::cause::stalled,
             "may have hung: when the run was cut short, a request had taken far longer than any "
             "that it answered"});
      }
    }
  }

  void operator()(const evidence::RunReopened&) {
    hand_over();
    ++history_.reopenings;
  }

  void operator()(const evidence::RunResumed& resumed) {
    Interruption& interruption = history_.interruptions.emplace_back(
        Interruption{.signal = history_.end ? history_.end->signal : 0, .resumed_at = resumed.at});
    std::ranges::copy_if(history_.failures, std::back_inserter(interruption.failures),
                         is_circumstantial);
    std::erase_if(history_.failures, is_circumstantial);
    interruption.restoration_failed = restoration_failed(history_);
    hand_over();
    history_.reopenings = 0;
    history_.changed_in_last_spell = false;
    history_.incumbent_stopped_in_last_spell = false;
    history_.incumbent_closed = false;  // the operator has put that right, or the checks will fail
    history_.snapshots.clear();
    for (const auto& [key, receipt] : history_.receipts) {
      std::uint64_t& started = history_.actions_started[key];
      if (started > receipt.observation_count) {
        history_.splits[key].repeated_actions += started - receipt.observation_count;
        started = receipt.observation_count;
      }
      may_go_on_.insert(key);
    }
  }

  void operator()(const evidence::ActionsStarted& actions) {
    const StepAndProfile key(actions.step, actions.profile);
    history_.actions_started[key] += actions.count;
    history_.owed_receipts.insert(key);
    if (actions.step == campaign::restored_step) {
      return;
    }
    if (auto last_look = history_.identities.extract({actions.profile, moment::after})) {
      history_.other_looks[actions.profile].push_back(std::move(last_look.mapped()));
    }
  }

  void operator()(const evidence::IdentityObserved& observed) {
    const auto identity = read<evidence::Identity>(observed.file);
    const std::string& profile = observed.profile;
    if (observed.moment == moment::after && identity.process != port_owners_[profile]) {
      history_.restarted.insert(profile);
    }
    if (observed.moment == moment::before) {
      port_owners_[profile] = identity.process;
    }
    // Receipts are bound to the first look, so no later one takes its place.
    if (!history_.identities.emplace(std::pair(profile, observed.moment), identity).second &&
        observed.moment != moment::frozen) {
      history_.other_looks[profile].push_back(identity);
    }
  }

  void operator()(const evidence::MemoryObserved& observed) {
    for (const auto& series : read<std::vector<evidence::MemorySeries>>(observed.file)) {
      append_series(series, history_.memory[observed.profile]);
    }
  }

  void operator()(const evidence::SnapshotTaken& taken) {
    const auto snapshot = read<evidence::Snapshot>(taken.file);
    // The count begins again at each boot.
    if (taken.moment == moment::restored && oom_kills_ && snapshot.oom_kills > oom_kills_) {
      history_.oom_kills += *snapshot.oom_kills - *oom_kills_;
    }
    oom_kills_ = snapshot.oom_kills;
    history_.snapshots[taken.moment] = snapshot;
  }

  void operator()(const evidence::ReceiptWritten& written) {
    const auto receipt = read<evidence::Receipt>(written.file);
    if (receipt.plan_sha256 != bundle_.plan_sha256()) {
      throw evidence::VerifyError(written.file.name + ": belongs to another plan");
    }
    const StepAndProfile key(receipt.step, receipt.profile);
    // A second receipt that left out any of the first would let a step be run until it passed.
    if (const auto earlier = history_.receipts.find(key); earlier != history_.receipts.end()) {
      if (may_go_on_.erase(key) == 0 || !goes_on_from(earlier->second, receipt)) {
        throw evidence::VerifyError(written.file.name + ": repeats an earlier receipt");
      }
      history_.splits.try_emplace(key);
    }
    history_.receipts[key] = receipt;
    history_.owed_receipts.erase(key);
  }

  // A spell that is still going, or was killed, has begun actions that no receipt has yet.
  void finish() {
    for (const StepAndProfile& key : history_.owed_receipts) {
      if (may_go_on_.contains(key)) {
        history_.actions_started[key] = history_.receipts.at(key).observation_count;
      }
    }
  }

 private:
  template <typename T>
  T read(const evidence::FileReference& file) const {
    T value;
    bundle_.use_json(file, [&](const evidence::Json& fields) { fields.get_to(value); });
    return value;
  }

  // Whoever takes over checks the incumbent anew.
  void hand_over() {
    const StepAndProfile check(campaign::restored_step, campaign::incumbent_name);
    history_.receipts.erase(check);
    history_.actions_started.erase(check);
    history_.owed_receipts.erase(check);
    history_.states.erase({campaign::incumbent_name, moment::restored});
    history_.identities.erase({campaign::incumbent_name, moment::restored});
    history_.snapshots.erase(moment::restored);
    history_.end.reset();
    ++history_.handovers;
  }

  const evidence::Bundle& bundle_;
  History& history_;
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

const evidence::Identity* History::identity(const std::string& profile,
                                            const std::string& moment) const {
  return entry_or_null(identities, {profile, moment});
}

const evidence::StateObserved* History::state(const std::string& profile,
                                              const std::string& moment) const {
  return entry_or_null(states, {profile, moment});
}

const evidence::Snapshot* History::snapshot(const std::string& moment) const {
  return entry_or_null(snapshots, moment);
}

History read_history(const evidence::Bundle& bundle) {
  History history;
  HistoryReader reader(bundle, history);
  bundle.use_records([&](const evidence::Record& record) { std::visit(reader, record); });
  reader.finish();
  return history;
}

bool is_circumstantial(const evidence::FailureObserved& failure) {
  namespace cause = evidence::cause;
  static const std::set<std::string_view> causes = {
      cause::not_serving,  cause::port_taken,         cause::still_busy,
      cause::max_downtime, cause::device_reservation, cause::close_failed,
      cause::check_failed, cause::no_owner,           cause::wrong_owner};
  return causes.contains(failure.cause);
}

}  // namespace qualify::gate
