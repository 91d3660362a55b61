// How often a gate that goes by rounds passes, and after how many pairs, in simulation.
#include <fmt/core.h>

#include <algorithm>

#include "../tests/steps/simulated_rounds.hpp"

namespace {

using qualify::steps::SimulatedRounds;
using qualify::steps::SpeedWorld;
using qualify::steps::Standing;

constexpr unsigned runs = 2000;
constexpr double just_under = 0.898;

void try_world(const char* name, const SpeedWorld& world) {
  unsigned passed = 0;
  unsigned failed = 0;
  std::vector<std::size_t> pairs;
  for (unsigned seed = 0; seed < runs; ++seed) {
    const auto result = SimulatedRounds(world, qualify::steps::speed_gate(0.9), seed).run();
    passed += result.standing == Standing::passed ? 1 : 0;
    failed += result.standing == Standing::failed ? 1 : 0;
    pairs.push_back(result.pairs);
  }
  std::ranges::sort(pairs);
  fmt::print("{:<52} passed {:5.1f}%, failed {:5.1f}%, a median of {} pairs\n", name,
             100.0 * passed / runs, 100.0 * failed / runs, pairs[runs / 2]);
}

// Each of the default's gates on a time, with the noise between launches common to all.
void try_the_default(const char* name, double launch_noise) {
  unsigned promoted = 0;
  for (unsigned seed = 0; seed < runs; ++seed) {
    std::mt19937 random(seed);
    const double luck = std::exp(std::sqrt(2) * launch_noise * std::normal_distribution()(random));
    unsigned own_seed = 6 * seed;
    promoted += std::ranges::all_of(
                    std::array{1.3, 1.15, 1.3, 2.0, 1.5, 1.2},
                    [&](double at_most) {
                      const auto gate = qualify::steps::speed_gate(1 / at_most);
                      return SimulatedRounds({.ratio = luck}, gate, own_seed++).run().standing ==
                             Standing::passed;
                    })
                    ? 1
                    : 0;
  }
  fmt::print("{:<52} passed {:5.1f}%\n", name, 100.0 * promoted / runs);
}

}  // namespace

int main() {
  fmt::print("A gate at 0.9, with 5% noise between requests unless it says otherwise\n");
  try_world("at 0.898", {just_under});
  try_world("  with 2% between launches", {just_under, 0.05, 0.02});
  try_world("  the same, and 1% between requests", {just_under, 0.01, 0.02});
  try_world("  the same, started again", {just_under, 0.01, 0.02, 1, true});
  try_world("  2% between launches, started again", {just_under, 0.05, 0.02, 1, true});
  try_world("  2% between launches, 16 at once", {just_under, 0.05, 0.02, 16});
  try_world("  2% between launches, half the pace when second",
            {.ratio = just_under, .launch_noise = 0.02, .second_pace = 0.5});
  try_world("  exclusive, the machine 10% quicker after",
            {just_under, 0.05, 0, 1, false, true, 0.1});
  try_world("  the same, with 2% between launches", {just_under, 0.05, 0.02, 1, false, true, 0.1});
  try_world("  exclusive, with that and 15% between requests",
            {just_under, 0.15, 0.02, 1, false, true});
  try_world("equal", {});
  try_world("  with 2% between launches", {1, 0.05, 0.02});
  try_world("  the same, started again", {1, 0.05, 0.02, 1, true});
  try_world("  half the pace when second", {.second_pace = 0.5});
  try_world("  exclusive", {1, 0.05, 0, 1, false, true});
  try_world("  exclusive, with 2% between launches", {1, 0.05, 0.02, 1, false, true});
  try_world("  exclusive, with 15% between requests", {1, 0.15, 0, 1, false, true});
  try_world("20% slower", {0.8});
  try_the_default("equal, the default's gates", 0);
  try_the_default("  with 2% between launches", 0.02);
}
