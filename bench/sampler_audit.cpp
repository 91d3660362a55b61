// How often the sampler audit finds a flaw, and blames a right sampler, in simulation.
#include <fmt/core.h>

#include "../tests/steps/simulated_sampler.hpp"

namespace {

using qualify::steps::draws_to_a_flaw;
using qualify::steps::SamplerFlaws;
using qualify::steps::Sampling;

constexpr std::size_t default_tokens = 64;

// A flaw that is found only in a second look, past `within` draws, counts as missed.
void try_flaw(const char* name, const Sampling& asked, SamplerFlaws flaws, std::size_t tokens,
              std::size_t within, unsigned runs) {
  unsigned found = 0;
  unsigned in_time = 0;
  for (unsigned seed = 0; seed < runs; ++seed) {
    const std::size_t draws = draws_to_a_flaw(asked, flaws, tokens, seed);
    found += draws > 0 ? 1 : 0;
    in_time += draws > 0 && draws <= within ? 1 : 0;
  }
  fmt::print("{:<36} tokens = {:<5} {} of {} within {}; {} with the second look: {}\n", name,
             tokens, in_time, runs, within, found, in_time * 100 >= runs * 95 ? "met" : "MISSED");
}

void count_false_alarms(unsigned runs) {
  const std::vector<Sampling> checks = {{0},          {0.4},          {0.9},         {.top_p = 0.6},
                                        {.top_k = 3}, {.min_p = 0.3}, {std::nullopt}};
  unsigned alarms = 0;
  unsigned seed = 0;
  for (unsigned run = 0; run < runs; ++run) {
    alarms += std::ranges::any_of(checks,
                                  [&](const Sampling& asked) {
                                    return draws_to_a_flaw(asked, {}, default_tokens, seed++) > 0;
                                  })
                  ? 1
                  : 0;
  }
  fmt::print("a right sampler, every check: {} of {} runs refused\n", alarms, runs);
}

}  // namespace

int main() {
  try_flaw("temperature 0.4 ignored", {0.4}, {.ignores_temperature = true}, default_tokens, 200,
           1000);
  try_flaw("top_p ignored", {.top_p = 0.6}, {.ignores_cut = true}, default_tokens, 200, 1000);
  try_flaw("top_p drops its last token", {.top_p = 0.6}, {.drops_last_token = true}, default_tokens,
           384, 1000);
  try_flaw("temperature 10% high", {0.9}, {.temperature_factor = 1.1}, 4000, 4000, 100);
  try_flaw("temperature 10% low", {0.9}, {.temperature_factor = 0.9}, 4000, 4000, 100);
  try_flaw("one token in 1,000 outside top_p", {.top_p = 0.6}, {.outside_rate = 0.001}, 5000, 5000,
           100);
  count_false_alarms(2000);
}
