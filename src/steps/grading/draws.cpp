#include "draws.hpp"

#include <algorithm>
#include <cmath>

#include "qualify/base/basics.hpp"
#include "qualify/stats/distributions.hpp"
#include "qualify/top_p/reference.hpp"

namespace qualify::steps {
namespace {

// What float32 sums and rounded logprobs leave open.
constexpr double mass_slack = 0.002;
constexpr double tie_nats = 0.002;
constexpr double greedy_tie_nats = 0.02;
constexpr std::size_t near_ranks = 5;

constexpr double coldest = 0.05;
constexpr double hottest = 20;

// Of a standard normal: to draw more, to blame, and to blame on few draws.
constexpr double suspicious = 2.7;
constexpr double beyond_chance = 3.6;
constexpr double plain_to_see = 6;
// Two servers write different texts, which moves their figures more than chance alone does.
constexpr double beyond_chance_between_texts = 4.2;
constexpr double least_telling_ratio = 1.03;

// Keeps the last bits of exp and log out of a decision.
double rounded(double value) {
  return std::round(value * 1e4) / 1e4;
}

// The reference sees only the listed tokens, so p is taken as a share of their mass. More than
// their number if they do not reach it.
std::size_t kept_by_reference(const std::vector<double>& logprobs, double p) {
  double listed_mass = 0;
  for (const double logprob : logprobs) {
    listed_mass += std::exp(logprob);
  }
  const std::vector<float> row(logprobs.begin(), logprobs.end());
  return p >= listed_mass
             ? logprobs.size() + 1
             : std::max<std::size_t>(
                   top_p::reference(row, static_cast<float>(p / listed_mass)).count, 1);
}

// How many of the likeliest tokens are surely kept (side -1), or may be (side 1). `logprobs` fall.
// It reaches their number where the end of the kept set is not among them.
std::size_t kept_count(const std::vector<double>& logprobs, const Sampling& asked, int side) {
  const auto at_least = [&](double least) -> std::size_t {
    return std::ranges::count_if(logprobs, [&](double one) { return one >= least; });
  };
  std::size_t count = logprobs.size();
  if (asked.temperature == 0.0) {
    return side < 0 ? 0 : at_least(logprobs.front() - greedy_tie_nats);
  }
  if (asked.min_p > 0) {
    return at_least(logprobs.front() + std::log(asked.min_p) - side * tie_nats);
  }
  if (asked.top_k > 0) {
    count = asked.top_k;
  } else if (asked.top_p < 1) {
    count = kept_by_reference(logprobs, asked.top_p + side * mass_slack);
  }
  if (count >= logprobs.size()) {
    return logprobs.size();
  }
  // A tie at the cut may fall either way.
  return side < 0 ? at_least(logprobs[count] + tie_nats) : at_least(logprobs[count - 1] - tie_nats);
}

bool is_more_often(Count count, Count other, double confidence) {
  return count.hits > 0 && other.trials > 0 &&
         stats::rate_at_least(count.hits, count.trials, confidence) >
             stats::rate_at_most(other.hits, other.trials, confidence);
}

bool are_apart(Count one, Count other, double confidence) {
  return is_more_often(one, other, confidence) || is_more_often(other, one, confidence);
}

double ratio_between(double one, double other) {
  return std::max(one / other, other / one);
}

void weigh(Audit& result, Flaw flaw, double deviation, double limit, bool enough_draws) {
  if (std::abs(deviation) > (enough_draws ? limit : plain_to_see)) {
    result.flaw = result.flaw.value_or(flaw);
  } else if (std::abs(deviation) > suspicious) {
    result.wants_more = true;
  }
}

void audit_kept_set(const Draws& draws, const Draws* incumbents, Audit& result) {
  constexpr std::size_t plainly_many = 4;
  const Count ours = draws.outside();
  const Count theirs = incumbents == nullptr ? Count() : incumbents->outside();
  if (ours.hits > 0 && theirs.hits == 0) {
    result.flaw = Flaw::outside;
    result.wants_more = incumbents != nullptr && ours.hits < plainly_many &&
                        incumbents->size() < draws_for_a_verdict;
  } else if (draws.asked().temperature == 0.0 ? are_apart(ours, theirs, 0.995)
                                              : is_more_often(ours, theirs, 0.995)) {
    result.flaw = Flaw::outside;  // at temperature 0, a penalty that has gone is a change too
  } else if (theirs.hits > 0) {
    result.wants_more = are_apart(ours, theirs, 0.9);
  }
}

void compare_defaults(const Draws& draws, const Draws& incumbents, Audit& result) {
  const bool enough = std::min(draws.size(), incumbents.size()) >= draws_for_a_verdict;
  if (ratio_between(draws.temperature(), incumbents.temperature()) > 1.1) {
    weigh(result, Flaw::temperature, draws.distance_from(incumbents), beyond_chance_between_texts,
          enough);
  }
  if (enough && are_apart(draws.far(), incumbents.far(), 0.999)) {
    result.flaw = result.flaw.value_or(Flaw::tail);
  }
  result.wants_more = result.wants_more || are_apart(draws.far(), incumbents.far(), 0.98);
}

}  // namespace

void Draws::add(const protocol::TokenLogprobs& position, double scale) {
  // Logprobs that were taken after the cut have nothing to say of it.
  constexpr double masked = -1000;
  std::vector<double> logprobs =
      mapped(position.top, [&](const auto& one) { return one.logprob * scale; });
  std::ranges::sort(logprobs, std::greater());
  if (logprobs.size() < 2 || logprobs.back() < masked) {
    return;
  }
  // vLLM lists a drawn token from further down in the place of the last, which would pass for heat.
  logprobs.resize(std::max<std::size_t>(logprobs.size() - 1, 2));
  const double chosen = position.chosen.logprob * scale;
  const auto is_among_first = [&](std::size_t count) {
    return count > 0 && chosen >= logprobs[count - 1];
  };
  ++far_.trials;
  far_.hits += is_among_first(std::min(near_ranks, logprobs.size())) ? 0 : 1;

  const std::size_t sure = kept_count(logprobs, asked_, -1);
  const std::size_t possible = kept_count(logprobs, asked_, 1);
  if (possible < logprobs.size()) {
    ++outside_.trials;
    outside_.hits += is_among_first(possible) ? 0 : 1;
    // Engines spell such a token as nothing, or as the template does.
    const std::string& likeliest =
        std::ranges::max_element(position.top, {}, &protocol::TokenChance::logprob)->token;
    endings_passed_over_ +=
        !is_among_first(possible) &&
                (likeliest.empty() || likeliest.starts_with("<|") || likeliest == "</s>")
            ? 1
            : 0;
  }
  if (sure < 2 || !is_among_first(sure)) {
    return;
  }
  Draw& draw = inside_.emplace_back(Draw{.chosen = chosen - logprobs.front()});
  double total = 0;
  for (std::size_t rank = 0; rank < sure; ++rank) {
    total += std::exp(draw.kept.emplace_back(logprobs[rank] - logprobs.front()));
  }
  if (sure == possible && sure < logprobs.size() && logprobs[sure - 2] > logprobs[sure - 1]) {
    edge_drawn_ += is_among_first(sure - 1) ? 0 : 1;
    edge_expected_ += std::exp(draw.kept.back()) / total;
  }
}

Draws::Fit Draws::fit(double inverse_temperature) const {
  Fit sum;
  for (const Draw& draw : inside_) {
    double total = 0;
    double mean = 0;
    for (const double logprob : draw.kept) {
      const double weight = std::exp(inverse_temperature * logprob);
      total += weight;
      mean += weight * logprob;
    }
    mean /= total;
    sum.log_likelihood += inverse_temperature * draw.chosen - std::log(total);
    sum.slope += draw.chosen - mean;
  }
  return sum;
}

double Draws::temperature() const {
  double low = coldest;
  double high = hottest;
  while (high / low > 1.00001) {
    const double middle = std::sqrt(low * high);
    (fit(1 / middle).slope >= 0 ? high : low) = middle;
  }
  return rounded(high);
}

// The root of the likelihood ratio, which is nearer to normal on few draws than the score is.
double Draws::heat() const {
  const double asked = asked_.temperature.value_or(1);
  const double found = temperature();
  if (asked == 0) {
    return 0;
  }
  const double gain = fit(1 / found).log_likelihood - fit(1 / asked).log_likelihood;
  return rounded(std::copysign(std::sqrt(std::max(2 * gain, 0.0)), found - asked));
}

// The same for a Poisson count, which varies at least as much as these coin tosses do.
double Draws::edge() const {
  const double surplus = edge_drawn_ - edge_expected_;
  const double gain =
      (edge_drawn_ > 0 ? edge_drawn_ * std::log(edge_drawn_ / edge_expected_) : 0) - surplus;
  return rounded(std::copysign(std::sqrt(std::max(2 * gain, 0.0)), surplus));
}

double Draws::distance_from(const Draws& other) const {
  Draws both = *this;
  append(both.inside_, other.inside_);
  const auto best = [](const Draws& one) { return one.fit(1 / one.temperature()).log_likelihood; };
  return rounded(std::sqrt(std::max(2 * (best(*this) + best(other) - best(both)), 0.0)));
}

Audit audit(const Draws& draws, const Draws* incumbents) {
  Audit result;
  const std::optional<double> asked = draws.asked().temperature;
  if (!asked) {
    if (incumbents != nullptr) {
      compare_defaults(draws, *incumbents, result);
    }
    return result;
  }
  audit_kept_set(draws, incumbents, result);
  if (*asked == 0) {
    return result;
  }
  const bool enough = draws.size() >= draws_for_a_verdict;
  // A wrong cut also looks like a wrong temperature, so it comes first.
  const bool shares_edge = incumbents != nullptr && incumbents->edge() / draws.edge() > 0.5;
  weigh(result, Flaw::edge, shares_edge ? 0 : draws.edge(), beyond_chance, enough);
  const double found = draws.temperature();
  const bool shares_heat = incumbents != nullptr &&
                           ratio_between(incumbents->temperature(), found) <
                               ratio_between(incumbents->temperature(), *asked) &&
                           draws.distance_from(*incumbents) < beyond_chance;
  if (ratio_between(found, *asked) > least_telling_ratio) {
    // An incumbent that seems to share it on few draws may do so by chance.
    weigh(result, Flaw::temperature,
          shares_heat ? std::clamp(draws.heat(), -3.0, 3.0) : draws.heat(), beyond_chance, enough);
  }
  return result;
}

}  // namespace qualify::steps
