// A model and a sampler, right or flawed, for the tests and the benchmark of the sampler audit.
#pragma once

#include <algorithm>
#include <cmath>
#include <numeric>
#include <random>

#include "grading/draws.hpp"

namespace qualify::steps {

struct SamplerFlaws {
  double temperature_factor = 1;
  bool ignores_temperature = false;
  bool ignores_cut = false;
  bool drops_last_token = false;
  double outside_rate = 0;
};

class SimulatedSampler {
 public:
  SimulatedSampler(SamplerFlaws flaws, unsigned seed) : flaws_(flaws), random_(seed) {}

  void draw(Draws& draws, std::size_t until) {
    while (draws.size() < until) {
      draws.add(position(draws.asked()));
    }
  }

 private:
  static constexpr std::size_t vocabulary = 200;
  static constexpr std::size_t listed = 20;

  // Zipf's law with an exponent of its own at each position, and uneven gaps. The likeliest token
  // has a probability of 0.2 to 0.99.
  std::vector<double> probabilities() {
    const double exponent = 1 / std::uniform_real_distribution(0.2, 1.0)(random_);
    std::vector<double> all(vocabulary);
    for (std::size_t rank = 0; rank < vocabulary; ++rank) {
      all[rank] = std::pow(static_cast<double>(rank + 1) + jitter_(random_), -exponent);
    }
    const double total = std::reduce(all.begin(), all.end());
    std::ranges::for_each(all, [&](double& one) { one /= total; });
    return all;
  }

  static std::size_t kept_of(const std::vector<double>& all, const Sampling& asked) {
    std::size_t kept = 0;
    for (double mass = 0; kept < all.size() && mass < asked.top_p &&
                          all[kept] >= asked.min_p * all[0] &&
                          (asked.top_k == 0 || kept < asked.top_k);) {
      mass += all[kept++];
    }
    return asked.temperature == 0.0 ? 1 : kept;
  }

  protocol::TokenLogprobs position(const Sampling& asked) {
    const std::vector<double> all = probabilities();
    std::size_t kept = flaws_.ignores_cut ? vocabulary : kept_of(all, asked);
    kept -= flaws_.drops_last_token && kept > 1 ? 1 : 0;
    const double temperature = flaws_.ignores_temperature
                                   ? 1
                                   : asked.temperature.value_or(0.8) * flaws_.temperature_factor;
    std::vector<double> weights(vocabulary);
    const bool strays = std::bernoulli_distribution(flaws_.outside_rate)(random_);
    for (std::size_t rank = 0; rank < vocabulary; ++rank) {
      weights[rank] = (rank < kept) != strays
                          ? std::pow(all[rank] / all[0], 1 / std::max(temperature, 0.01))
                          : 0;
    }
    const std::size_t chosen =
        std::discrete_distribution<std::size_t>(weights.begin(), weights.end())(random_);
    protocol::TokenLogprobs made{{"", std::log(all[chosen])}};
    for (std::size_t rank = 0; rank < listed; ++rank) {
      made.top.push_back({"", std::log(all[rank])});
    }
    return made;
  }

  SamplerFlaws flaws_;
  std::mt19937 random_;
  std::uniform_real_distribution<double> jitter_{-0.45, 0.45};
};

// One check of the `sampler` step against a right incumbent. Gives the draws that it took to find a
// flaw, or 0 if it found none.
inline std::size_t draws_to_a_flaw(const Sampling& asked, SamplerFlaws flaws, std::size_t tokens,
                                   unsigned seed) {
  SimulatedSampler incumbent({}, 2 * seed);
  SimulatedSampler candidate(flaws, 2 * seed + 1);
  Draws theirs(asked);
  Draws ours(asked);
  incumbent.draw(theirs, tokens);
  candidate.draw(ours, tokens);
  if (audit(ours, &theirs).wants_more) {
    incumbent.draw(theirs, draws_for_a_second_look(tokens));
    candidate.draw(ours, draws_for_a_second_look(tokens));
  }
  return audit(ours, &theirs).flaw ? ours.size() : 0;
}

}  // namespace qualify::steps
