// Two servers' speeds, as a step that goes by rounds meets them. For the tests and the benchmark.
#pragma once

#include <cmath>
#include <random>

#include "qualify/steps/rounds.hpp"

namespace qualify::steps {

struct SpeedWorld {
  double ratio = 1;          // of the candidate's speed to the incumbent's
  double noise = 0.05;       // between requests
  double launch_noise = 0;   // between launches
  int requests_at_once = 1;  // which share most of their noise
  bool relaunches = false;   // the candidate
  bool exclusive = false;
  double drift = 0;        // of the machine's speed, from the incumbent's first turn to its second
  double second_pace = 1;  // of whichever goes second in a round
};

struct SimulatedGate {
  Standing standing = Standing::open;
  std::size_t pairs = 0;
};

class SimulatedRounds {
 public:
  SimulatedRounds(const SpeedWorld& world, campaign::Gate gate, unsigned seed)
      : world_(world), gate_(std::move(gate)), random_(seed) {}

  SimulatedGate run() { return world_.exclusive ? one_after_the_other() : side_by_side(); }

 private:
  struct Server {
    double pace = 1;
    std::shared_ptr<Samples> samples = std::make_shared<Samples>();
    std::vector<std::uint64_t> launches = {0};

    Measure measure() const { return {.samples = samples, .launches = launches}; }
  };

  double factor(double spread) { return std::exp(spread * std::normal_distribution()(random_)); }
  double launched(double pace) { return pace * factor(world_.launch_noise); }

  void take(Server& server) {
    double own = 0;
    for (int request = 0; request < world_.requests_at_once; ++request) {
      own += world_.requests_at_once == 1 ? 1 : factor(world_.noise / 2);
    }
    server.samples->emplace(
        server.samples->size(),
        stats::Share{server.pace * factor(world_.noise) * own / world_.requests_at_once});
  }

  SimulatedGate side_by_side() {
    Server theirs{launched(1)};
    Server ours{launched(world_.ratio)};
    RoundsEstimate found;
    while (found.standing == Standing::open && found.pairs < most_rounds) {
      if (world_.relaunches && wants_another_launch(found, ours.measure())) {
        ours.pace = launched(world_.ratio);
        ours.launches.push_back(found.pairs);
      }
      take(theirs);
      take(ours);
      (found.pairs % 2 == 0 ? ours : theirs).samples->rbegin()->second.amount *= world_.second_pace;
      found = estimate_rounds(gate_, ours.measure(), theirs.measure());
    }
    return {found.standing, found.pairs};
  }

  Server alone(double pace) {
    Server server{launched(pace)};
    while (server.samples->size() < most_rounds && !equal_would_pass(gate_, *server.samples)) {
      take(server);
    }
    return server;
  }

  // The candidate's turn falls anywhere in the drift.
  SimulatedGate one_after_the_other() {
    const Server before = alone(1);
    Server ours{
        launched(world_.ratio * (1 + world_.drift * std::uniform_real_distribution()(random_)))};
    while (ours.samples->size() < before.samples->size() &&
           estimate_rounds(with_room_to_spare(gate_), ours.measure(), before.measure()).standing ==
               Standing::open) {
      take(ours);
    }
    const Standing first = estimate_rounds(gate_, ours.measure(), before.measure()).standing;
    const Standing second =
        estimate_rounds(gate_, ours.measure(), alone(1 + world_.drift).measure()).standing;
    return {first == second ? first : Standing::open, ours.samples->size()};
  }

  SpeedWorld world_;
  campaign::Gate gate_;
  std::mt19937 random_;
};

inline campaign::Gate speed_gate(double at_least) {
  return {.relative_to = "incumbent", .at_least = at_least, .confidence = 0.95};
}

}  // namespace qualify::steps
