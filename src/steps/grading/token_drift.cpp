#include "token_drift.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <span>

#include "qualify/base/basics.hpp"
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

// Each engine has its own way to spell a part of a character, and several parts may share one.
std::string spelling_of(const TokenChance& chance) {
  return contains(chance.token, "\uFFFD") ? "" : chance.token;
}

std::map<std::string, double> listed_probabilities(const TokenLogprobs& position) {
  std::span<const TokenChance> top = position.top;
  // vLLM puts the drawn token first, however far down it is. Likelier ones may then be missing.
  if (top.size() > 2 && std::ranges::all_of(top.subspan(1), [&](const TokenChance& one) {
        return one.logprob > top.front().logprob;
      })) {
    top = top.subspan(1);
  }
  std::map<std::string, double> listed;
  for (const TokenChance& chance : top) {
    listed[spelling_of(chance)] += std::exp(chance.logprob);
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

bool is_cut_from(const GreedyReply& part, const GreedyReply& whole) {
  return !part.ended && trimmed(whole.text).starts_with(trimmed(part.text));
}

// Each limit is its allowance, plus this many times the incumbent's own noise. bench/README.md has
// the measurements behind them.
constexpr double noise_factor = 2;
constexpr double allowed_divergence = 0.01;
constexpr double allowed_clear_flip_rate = 0.01;
// Near ties flip by chance, so a miss of this one must be beyond doubt.
constexpr double allowed_flip_rate = 0.05;
constexpr double flip_confidence = 0.99;

double share_of(std::size_t part, std::size_t whole) {
  return whole == 0 ? 0 : static_cast<double>(part) / static_cast<double>(whole);
}

}  // namespace

GreedyReply greedy_reply(const protocol::ChatReply& reply) {
  return {reply.logprobs, reply.reasoning + reply.content, reply.finish_reason != "length",
          static_cast<std::size_t>(reply.usage.value_or(protocol::Usage()).completion_tokens)};
}

bool is_measured(const TokenLogprobs& position) {
  return position.top.size() > 1 || (position.top.size() == 1 && position.top[0].logprob != 0);
}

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

std::vector<std::size_t> Drift::add_continuation(const GreedyReply& reference, std::size_t start,
                                                 const GreedyReply& other) {
  std::vector<std::size_t> settled;
  for (std::size_t at = start; at < std::min(reference.tokens.size(), start + other.tokens.size());
       ++at) {
    const TokenLogprobs& theirs = reference.tokens[at];
    const TokenLogprobs& ours = other.tokens[at - start];
    const bool flipped = spelling_of(theirs.chosen) != spelling_of(ours.chosen);
    if (is_measured(theirs) && is_measured(ours)) {
      divergences.push_back(top_k_divergence(theirs, ours));
    } else if (!flipped) {
      continue;
    }
    ++positions;
    settled.push_back(at);
    if (flipped) {
      ++flips;
      clear_flips += is_clear_flip(theirs, ours.chosen.token) ? 1 : 0;
      break;
    }
  }
  return settled;
}

std::vector<std::size_t> Drift::add(const GreedyReply& reference, const GreedyReply& other) {
  const std::size_t flips_before = flips;
  std::vector<std::size_t> settled = add_continuation(reference, 0, other);
  const std::size_t shared = std::min(reference.tokens.size(), other.tokens.size());
  if (flips > flips_before) {
    blind += settled.back() + 1 - settled.size();
  } else {
    // The token that ends a reply is counted, and often not listed.
    const std::size_t listable = shared + (reference.ended || other.ended ? 1 : 0);
    blind += shared - settled.size() +
             std::max(std::min(reference.length, other.length), listable) - listable;
    // One ended where the other went on, or the text is not the one that the logprobs spell.
    if (trimmed(reference.text) != trimmed(other.text) && !is_cut_from(reference, other) &&
        !is_cut_from(other, reference)) {
      ++positions;
      ++flips;
      clear_flips += reference.tokens.size() == other.tokens.size() ? 1 : 0;
      settled.push_back(shared);
    }
  }
  ++replies;
  changed_replies += flips - flips_before;
  return settled;
}

void Drift::add_words(const GreedyReply& reference, const GreedyReply& other) {
  const std::vector<std::string> theirs = words_of(reference.text);
  const std::vector<std::string> ours = words_of(other.text);
  const bool flipped = trimmed(reference.text) != trimmed(other.text) &&
                       !is_cut_from(reference, other) && !is_cut_from(other, reference);
  positions += std::ranges::mismatch(theirs, ours).in1 - theirs.begin() + (flipped ? 1 : 0);
  ++replies;
  flips += flipped ? 1 : 0;
  changed_replies += flipped ? 1 : 0;
}

void Drift::add(const Drift& more) {
  replies += more.replies;
  changed_replies += more.changed_replies;
  positions += more.positions;
  blind += more.blind;
  flips += more.flips;
  clear_flips += more.clear_flips;
  append(divergences, more.divergences);
}

std::optional<double> Drift::divergence() const {
  return stats::mean(divergences);
}

double Drift::flip_rate() const {
  return share_of(flips, positions);
}

double Drift::clear_flip_rate() const {
  return share_of(clear_flips, positions);
}

bool DriftTest::is_near() const {
  return value > 0.7 * limit && !(missed && value > 4 * limit);
}

std::vector<DriftTest> test_drift(const Drift& drift, const Drift& noise, const Drift& known) {
  std::vector<DriftTest> tests;
  const auto test = [&](const char* metric, double allowed, const auto& figure) -> DriftTest& {
    const double limit = allowed + noise_factor * (figure(noise) + figure(known));
    return tests.emplace_back(
        DriftTest{metric, figure(drift), figure(noise), limit, figure(drift) > limit});
  };
  test("divergence", allowed_divergence,
       [](const Drift& one) { return one.divergence().value_or(0); });
  DriftTest& clear =
      test("clear_flip_rate", allowed_clear_flip_rate, std::mem_fn(&Drift::clear_flip_rate));
  // Among under a hundred tokens, a single one would be over the limit.
  clear.missed = clear.missed && drift.clear_flips > 1;
  DriftTest& flips = test("top_agreement", allowed_flip_rate, std::mem_fn(&Drift::flip_rate));
  flips.missed = flips.missed &&
                 stats::rate_at_least(drift.flips, drift.positions, flip_confidence) > flips.limit;
  return tests;
}

}  // namespace qualify::steps
