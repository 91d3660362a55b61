#include "meters.hpp"

#include "oracle/turns.hpp"
#include "qualify/base/basics.hpp"
#include "qualify/stats/summary.hpp"
#include "qualify/steps/rounds.hpp"

namespace qualify::steps {
namespace {

using campaign::Gate;

constexpr int most_failed_rounds = 3;
// Among the meters that the candidate asks the others to take.
constexpr const char* relaunch_order = "relaunch";
// Later than those of oracle/turns.hpp.
constexpr int first_turn = 10;

struct Series {
  std::shared_ptr<Samples> samples = std::make_shared<Samples>();
  std::vector<std::uint64_t> launches = {0};

  Measure measure() const { return {.samples = samples, .launches = launches}; }
};

struct RoundsRecord {
  std::map<std::string, Series> series;         // by metric
  std::map<std::string, std::uint64_t> rounds;  // by meter
};

class Rounds {
 public:
  Rounds(Session& session, std::vector<Meter> meters, std::function<Task<>()> warm_up)
      : session_(session),
        meters_(std::move(meters)),
        warm_up_(std::move(warm_up)),
        own_(session.outcome().kept.emplace<RoundsRecord>()) {
    const std::string& id = session.context().step->id;
    for (const Gate& gate : session.context().plan->as_run.gates) {
      if ((gate.step() == id || campaign::repeat_prefix + gate.step() == id) &&
          (gate.relative_to != campaign::incumbent_name ||
           session.context().shares_a_kind_of_machine)) {
        gates_.push_back(gate);
      }
    }
    for (const Meter& meter : meters_) {
      own_.rounds[meter.name] = 0;
      std::ranges::for_each(meter.metrics, [&](const std::string& one) { own_.series[one]; });
    }
  }

  Task<> run() {
    const campaign::Step& step = *session_.context().step;
    const auto beside = sittings(session_.context().plan->campaign).front();
    const auto is_beside = [&](const std::string& name) {
      return step.runs_on(name) && has(beside, name, &campaign::Profile::name);
    };
    takes_turns_ = is_beside(campaign::candidate_name) && is_beside(session_.profile().name) &&
                   !session_.context().plan->run.baseline;
    if (session_.profile().role == campaign::Role::candidate) {
      incumbent_ = std::any_cast<RoundsRecord>(co_await await_incumbent(session_));
      co_await lead();
    } else if (takes_turns_) {
      co_await follow_orders();
    } else {
      co_await lead();
    }
  }

  std::map<std::string, Measure> measures() const {
    std::map<std::string, Measure> all;
    for (const Meter& meter : meters_) {
      for (const std::string& metric : meter.metrics) {
        Measure& measure = all[metric] = own_.series.at(metric).measure();
        measure.percent = 50;
        measure.value = stats::percentile(
            mapped(*measure.samples, [](const auto& one) { return one.second.amount; }), 50);
        measure.round_seconds = value_in(seconds_, meter.name);
      }
    }
    return all;
  }

 private:
  Task<TimeLeft> read_clock() {
    const BudgetAction action;
    const Done<BudgetAction> done = co_await session_.perform(action);
    co_return done.result;
  }

  Task<> relaunch() {
    const RelaunchAction action;
    const Done<RelaunchAction> done = co_await session_.perform(action);
    may_relaunch_ = done.result.done;
    if (done.result.done) {
      for (const Meter& meter : meters_) {
        for (const std::string& metric : meter.metrics) {
          own_.series[metric].launches.push_back(own_.rounds[meter.name]);
        }
      }
      co_await warm_up_();
    }
  }

  Task<> take(const std::set<std::string>& orders) {
    if (orders.contains(relaunch_order)) {
      co_await relaunch();
    }
    for (const Meter& meter : meters_) {
      if (!orders.contains(meter.name) || session_.cut_short()) {
        continue;
      }
      const std::uint64_t round = own_.rounds[meter.name]++;
      const TimeLeft before = co_await read_clock();
      const Figures figures = co_await meter.take(round);
      const TimeLeft after = co_await read_clock();
      seconds_[meter.name] = static_cast<double>(after.now_us - before.now_us) / 1e6;
      failed_rounds_[meter.name] += figures.empty() ? 1 : 0;
      for (const std::string& metric : meter.metrics) {
        if (const double* value = find_in(figures, metric)) {
          own_.series[metric].samples->emplace(round, stats::Share{*value});
        }
      }
    }
  }

  Task<> follow_orders() {
    for (int turn = first_turn; !session_.cut_short(); turn += 2) {
      const MeetAction action{turn};
      const Done<MeetAction> done = co_await session_.perform(action);
      if (done.result.names.empty()) {
        break;
      }
      co_await take(done.result.names);
    }
  }

  // The profiles take turns at going first, so that a steady drift favours none.
  Task<> lead() {
    for (int round = 0; !session_.cut_short(); ++round) {
      const std::set<std::string> orders = next_orders(co_await read_clock());
      if (orders.empty()) {
        break;
      }
      const MeetAction others{first_turn + 2 * round + 1,
                              takes_turns_ ? orders : std::set<std::string>()};
      if (round % 2 == 1) {
        co_await take(orders);
      }
      co_await session_.perform(others);
      if (round % 2 == 0) {
        co_await take(orders);
      }
    }
  }

  Standing standing(const Gate& gate, bool has_too_few, std::set<std::string>& orders) const {
    if (gate.relative_to.empty()) {
      return has_too_few ? Standing::open : Standing::passed;
    }
    if (session_.profile().role != campaign::Role::candidate) {
      return equal_would_pass(gate, *own_.series.at(gate.quantity()).samples) ? Standing::passed
                                                                              : Standing::open;
    }
    if (incumbent_ == nullptr || gate.relative_to != campaign::incumbent_name) {
      return Standing::open;  // a control's samples cannot be seen from here
    }
    const Measure ours = own_.series.at(gate.quantity()).measure();
    const RoundsEstimate estimate =
        estimate_rounds(takes_turns_ ? gate : with_room_to_spare(gate), ours,
                        incumbent_->series.at(gate.quantity()).measure());
    if (may_relaunch_ && wants_another_launch(estimate, ours)) {
      orders.insert(relaunch_order);
    }
    return estimate.standing;
  }

  bool incumbent_keeps_up(const Meter& meter, std::uint64_t rounds) const {
    std::uint64_t most = 0;
    for (const std::string& metric : meter.metrics) {
      const Samples& samples = *incumbent_->series.at(metric).samples;
      most = std::max<std::uint64_t>(most, samples.lower_bound(rounds) - samples.begin());
    }
    return incumbent_->rounds.at(meter.name) >= rounds &&
           rounds < most + most_failed_rounds + rounds / 4;
  }

  // With fewer, a candidate that serves later could pass no gate, and its turn would be in vain.
  bool owes_a_follower(const std::set<std::string>& orders) const {
    return is_incumbent(session_) && !session_.context().step->id.starts_with('_') &&
           !session_.is_recorded() && std::ranges::any_of(orders, [&](const std::string& meter) {
             return value_in(own_.rounds, meter) < fewest_rounds;
           });
  }

  bool has_rounds_left(const Meter& meter) const {
    const std::uint64_t rounds = own_.rounds.at(meter.name);
    if (value_in(failed_rounds_, meter.name) >= most_failed_rounds + static_cast<int>(rounds / 4)) {
      return false;
    }
    if (takes_turns_) {
      return rounds < most_rounds && (incumbent_ == nullptr || incumbent_keeps_up(meter, rounds));
    }
    return rounds < (incumbent_ == nullptr ? most_rounds : incumbent_->rounds.at(meter.name));
  }

  // Empty once every gate is decided, one has failed, or there is no time for another round.
  std::set<std::string> next_orders(const TimeLeft& clock) {
    std::set<std::string> orders;
    std::vector<std::string>& decided = session_.outcome().decided = {};
    double seconds = 0;
    for (const Meter& meter : meters_) {
      const bool has_too_few = own_.rounds.at(meter.name) < fewest_rounds;
      bool is_wanted = has_too_few && !has_timing_gate();
      for (const Gate& gate : gates_) {
        if (!has(meter.metrics, gate.quantity())) {
          continue;
        }
        const Standing now = standing(gate, has_too_few, orders);
        if (now == Standing::failed) {
          return {};
        }
        if (now == Standing::passed) {
          decided.push_back(gate.quantity());
        }
        is_wanted = is_wanted || now == Standing::open;
      }
      if (is_wanted && has_rounds_left(meter)) {
        orders.insert(meter.name);
        seconds += value_in(seconds_, meter.name);
      }
    }
    // The last round shows how slow the others are, and this one may have fewer meters.
    const double last_round =
        static_cast<double>(clock.now_us - last_clock_us_.value_or(clock.now_us)) / 1e6;
    const double needed = 1.25 * (std::exchange(relaunched_, orders.contains(relaunch_order))
                                      ? 2 * seconds
                                      : std::max(last_round, seconds));
    last_clock_us_ = clock.now_us;
    const bool has_time = !clock.left_us || static_cast<double>(*clock.left_us) / 1e6 > needed ||
                          owes_a_follower(orders);
    return has_time && orders.size() > orders.count(relaunch_order) ? orders
                                                                    : std::set<std::string>();
  }

  bool has_timing_gate() const {
    return std::ranges::any_of(
        gates_, [&](const Gate& gate) { return own_.series.contains(gate.quantity()); });
  }

  Session& session_;
  std::vector<Meter> meters_;
  std::function<Task<>()> warm_up_;
  RoundsRecord& own_;
  const RoundsRecord* incumbent_ = nullptr;
  std::vector<Gate> gates_;
  bool takes_turns_ = false;
  bool may_relaunch_ = true;
  bool relaunched_ = false;  // in the last round, which then says little of the next
  std::optional<std::int64_t> last_clock_us_;
  std::map<std::string, double> seconds_;  // of each meter's latest round
  std::map<std::string, int> failed_rounds_;
};

Task<std::map<std::string, Measure>> sample_in_rounds(Session& session, std::vector<Meter> meters,
                                                      std::function<Task<>()> warm_up) {
  Rounds rounds(session, std::move(meters), std::move(warm_up));
  co_await rounds.run();
  co_return rounds.measures();
}

}  // namespace

// Not a coroutine itself: g++ warns of a public one whose frame holds a file-local type.
Task<std::map<std::string, Measure>> run_rounds(Session& session, std::vector<Meter> meters,
                                                std::function<Task<>()> warm_up) {
  return sample_in_rounds(session, std::move(meters), std::move(warm_up));
}

}  // namespace qualify::steps
