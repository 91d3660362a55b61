#include "qualify/gate/history.hpp"

#include <nlohmann/json.hpp>

#include "qualify/campaign/campaign.hpp"
#include "qualify/evidence/errors.hpp"

namespace qualify::gate {
namespace {

class HistoryReader {
 public:
  HistoryReader(const evidence::Bundle& bundle, History& history)
      : bundle_(bundle), history_(history) {}

  void operator()(const evidence::PhaseEntered&) {}
  void operator()(const evidence::ChangeEnded&) {}
  void operator()(const evidence::ChangeIntended& change) { history_.changes.push_back(change); }
  void operator()(const evidence::FailureObserved& failure) {
    history_.failures.push_back(failure);
  }
  void operator()(const evidence::RunEnded& end) { history_.end = end; }

  // The incumbent is checked anew by whoever takes over. Nothing else can be done twice.
  void operator()(const evidence::RunReopened&) {
    const StepAndProfile check(campaign::restored_step, campaign::incumbent_name);
    history_.receipts.erase(check);
    history_.actions_started.erase(check);
    history_.states.erase({campaign::incumbent_name, evidence::moment::restored});
    history_.end.reset();
    ++history_.reopenings;
  }

  void operator()(const evidence::StateObserved& state) {
    history_.states[{state.profile, state.moment}] = state;
  }

  void operator()(const evidence::ActionsStarted& actions) {
    history_.actions_started[{actions.step, actions.profile}] += actions.count;
  }

  void operator()(const evidence::IdentityObserved& observed) {
    read_into(history_.identities[{observed.profile, observed.moment}], observed.file);
  }

  void operator()(const evidence::MemoryObserved& observed) {
    read_into(history_.memory[observed.profile], observed.file);
  }

  void operator()(const evidence::ReceiptWritten& written) {
    evidence::Receipt receipt;
    read_into(receipt, written.file);
    if (receipt.plan_sha256 != bundle_.plan_sha256()) {
      throw evidence::VerifyError(written.file.name + ": belongs to another plan");
    }
    // A second receipt would let a step be run again until it passed.
    if (!history_.receipts.emplace(StepAndProfile(receipt.step, receipt.profile), receipt).second) {
      throw evidence::VerifyError(written.file.name + ": repeats an earlier receipt");
    }
  }

 private:
  template <typename T>
  void read_into(T& value, const evidence::FileReference& file) {
    bundle_.use_json(file, [&](const evidence::Json& fields) { fields.get_to(value); });
  }

  const evidence::Bundle& bundle_;
  History& history_;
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

History read_history(const evidence::Bundle& bundle) {
  History history;
  HistoryReader reader(bundle, history);
  bundle.use_records([&](const evidence::Record& record) { std::visit(reader, record); });
  return history;
}

}  // namespace qualify::gate
