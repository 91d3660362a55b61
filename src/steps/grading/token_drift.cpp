#include "token_drift.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <map>

#include "qualify/base/text.hpp"
#include "qualify/stats/distributions.hpp"
#include "qualify/stats/summary.hpp"

namespace qualify::steps {
namespace {

using protocol::TokenChance;
using protocol::TokenLogprobs;

// Rounding in a server can leave a probability of nothing, whose divergence would be infinite.
constexpr double least_probability = 1e-6;
// In nats. Rounding noise flips ties, but not a token that was e times as likely as the next.
constexpr double clear_margin = 1;

// Tokens that are parts of a character may share one spelling.
std::map<std::string, double> listed_probabilities(const TokenLogprobs& position) {
  std::map<std::string, double> listed;
  for (const TokenChance& chance : position.top) {
    listed[chance.token] += std::exp(chance.logprob);
  }
  return listed;
}

// Never negative, and sums to KL where both sides sum to one.
double divergence_term(double p, double q) {
  p = std::max(p, least_probability);
  q = std::max(q, least_probability);
  return p * std::log(p / q) - p + q;
}

bool is_clear_flip(const TokenLogprobs& reference, const std::string& other_token) {
  if (reference.top.empty()) {
    return false;
  }
  const auto listed = std::ranges::find(reference.top, other_token, &TokenChance::token);
  const double logprob = listed != reference.top.end()
                             ? listed->logprob
                             : std::ranges::min(reference.top, {}, &TokenChance::logprob).logprob;
  return reference.chosen.logprob - logprob > clear_margin;
}

// For a token that a draft model proposed, some servers give 0, and no alternatives or only itself.
bool is_measured(const TokenLogprobs& position) {
  return position.top.size() > 1 || (position.top.size() == 1 && position.top[0].logprob != 0);
}

bool is_cut_from(const GreedyReply& part, const GreedyReply& whole) {
  return !part.ended && trimmed(whole.content).starts_with(trimmed(part.content));
}

// Each limit is its allowance, plus this many times the incumbent's own noise. docs/fidelity.md has
// the measurements behind them.
constexpr double noise_factor = 2;
constexpr double allowed_divergence = 0.01;
constexpr double allowed_clear_flip_rate = 0.01;
// Near ties flip by chance, so a miss of this one must be beyond doubt.
constexpr double allowed_flip_rate = 0.05;
constexpr double flip_confidence = 0.99;
constexpr double most_blind_share = 0.25;

double share_of(std::size_t part, std::size_t whole) {
  return static_cast<double>(part) / static_cast<double>(whole);
}

}  // namespace

double top_k_divergence(const TokenLogprobs& reference, const TokenLogprobs& other) {
  const std::map<std::string, double> listed = listed_probabilities(other);
  double unlisted = 1;
  double smallest = 1;
  for (const auto& [token, q] : listed) {
    unlisted -= q;
    smallest = std::min(smallest, q);
  }
  double sum = 0;
  double p_rest = 1;
  double q_rest = 1;
  for (const auto& [token, p] : listed_probabilities(reference)) {
    const auto found = listed.find(token);
    const double q = found != listed.end() ? found->second : std::min({p, smallest, unlisted});
    unlisted -= found != listed.end() ? 0 : q;
    sum += divergence_term(p, q);
    p_rest -= p;
    q_rest -= q;
  }
  return std::abs(std::round((sum + divergence_term(p_rest, q_rest)) * 1e6)) / 1e6;
}

void Drift::add(const GreedyReply& reference, const GreedyReply& other) {
  ++replies;
  const std::size_t shared = std::min(reference.tokens.size(), other.tokens.size());
  for (std::size_t index = 0; index < shared; ++index) {
    const TokenLogprobs& ours = reference.tokens[index];
    const TokenLogprobs& theirs = other.tokens[index];
    const bool flipped = ours.chosen.token != theirs.chosen.token;
    const bool measured = is_measured(ours) && is_measured(theirs);
    ++(measured || flipped ? positions : blind);
    if (measured) {
      divergences.push_back(top_k_divergence(ours, theirs));
    }
    if (flipped) {
      ++flips;
      clear_flips += is_clear_flip(ours, theirs.chosen.token) ? 1 : 0;
      return;
    }
  }
  // The token that ends a reply is counted, and often not listed.
  const std::size_t listable = shared + (reference.ended || other.ended ? 1 : 0);
  blind += std::max(std::min(reference.length, other.length), listable) - listable;
  // One ended where the other went on, or the text is not the one that the logprobs spell.
  if (trimmed(reference.content) != trimmed(other.content) && !is_cut_from(reference, other) &&
      !is_cut_from(other, reference)) {
    ++positions;
    ++flips;
    clear_flips += reference.tokens.size() == other.tokens.size() ? 1 : 0;
  }
}

std::vector<campaign::MetricKind> drift_metrics() {
  std::vector<campaign::MetricKind> all;
  for (const char* name : {"divergence", "worst_divergence", "positions", "noise_divergence"}) {
    all.push_back({name, true});
  }
  for (const char* name : {"top_agreement", "clear_flip_rate", "same_text_rate",
                           "noise_top_agreement", "noise_clear_flip_rate"}) {
    all.push_back({name, true, campaign::Range::share});
  }
  return all;
}

PairedGrades judge_drift(const Drift& drift, const Drift& noise) {
  if (drift.divergences.empty() || noise.divergences.empty()) {
    return {.impossible =
                "no prompt has logprobs from this profile and, twice, from the incumbent"};
  }
  if (share_of(drift.blind, drift.blind + drift.positions) > most_blind_share) {
    return {.impossible = fmt::format(
                "only {} of {} tokens have real logprobs on both sides; under speculative decoding "
                "some servers give no more, so compare them without it",
                drift.positions, drift.blind + drift.positions)};
  }
  const double divergence = *stats::mean(drift.divergences);
  const double noise_divergence = *stats::mean(noise.divergences);
  const double clear_flips = share_of(drift.clear_flips, drift.positions);
  const double noise_clear_flips = share_of(noise.clear_flips, noise.positions);
  const double agreement = share_of(drift.positions - drift.flips, drift.positions);
  const double noise_agreement = share_of(noise.positions - noise.flips, noise.positions);
  PairedGrades comparison{
      .measures = {{"top_agreement", {agreement}},
                   {"divergence", {divergence}},
                   {"worst_divergence", {std::ranges::max(drift.divergences)}},
                   {"clear_flip_rate", {clear_flips}},
                   {"same_text_rate", {share_of(drift.replies - drift.flips, drift.replies)}},
                   {"positions", {static_cast<double>(drift.positions)}},
                   {"noise_top_agreement", {noise_agreement}},
                   {"noise_divergence", {noise_divergence}},
                   {"noise_clear_flip_rate", {noise_clear_flips}}}};

  const auto miss = [&](const char* metric, double value, double own, double limit) {
    comparison.misses[metric] = fmt::format(
        "is {:.3g} over {} tokens, against {:.3g} between the incumbent's own repeats; the limit "
        "is "
        "{:.3g} unless a gate sets another",
        value, drift.positions, own, limit);
  };
  if (const double limit = allowed_divergence + noise_factor * noise_divergence;
      divergence > limit) {
    miss("divergence", divergence, noise_divergence, limit);
  }
  if (const double limit = allowed_clear_flip_rate + noise_factor * noise_clear_flips;
      clear_flips > limit) {
    miss("clear_flip_rate", clear_flips, noise_clear_flips, limit);
  }
  if (const double limit = allowed_flip_rate + noise_factor * (1 - noise_agreement);
      stats::rate_at_least(drift.flips, drift.positions, flip_confidence) > limit) {
    miss("top_agreement", agreement, noise_agreement, 1 - limit);
  }
  return comparison;
}

}  // namespace qualify::steps
