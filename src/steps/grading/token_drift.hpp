// How far two greedy replies to one prompt lie apart. Up to and including the first token that
// differs, both were generated from identical prefixes; nothing after it can be compared.
#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "qualify/protocol/reply.hpp"

namespace qualify::steps {

struct GreedyReply {
  std::vector<protocol::TokenLogprobs> tokens;
  std::string text;
  bool ended = false;      // by itself, not at the token limit
  std::size_t length = 0;  // in tokens, by `usage`: with those that have no logprobs
};

GreedyReply greedy_reply(const protocol::ChatReply& reply);

// For a token that a draft model proposed, some servers give 0, and no alternatives or only itself.
bool is_measured(const protocol::TokenLogprobs& position);

// KL(reference || other) in nats, over the reference's listed tokens and one class for the rest. A
// token that `other` does not list gets the nearest probability that its list allows. Rounded to
// millionths, which keeps the last bits of exp and log out of a decision.
double top_k_divergence(const protocol::TokenLogprobs& reference,
                        const protocol::TokenLogprobs& other);

struct Drift {
  std::size_t replies = 0;
  std::size_t changed_replies = 0;
  std::size_t positions = 0;
  std::size_t blind = 0;        // would have been positions, had both sides listed alternatives
  std::size_t flips = 0;        // positions with another token
  std::size_t clear_flips = 0;  // of those, the ones that were no near tie for the reference
  std::vector<double> divergences;

  // Each returns the places in `reference` that it has settled.
  std::vector<std::size_t> add(const GreedyReply& reference, const GreedyReply& other);
  // `other` goes on from the reference's first `start` tokens.
  std::vector<std::size_t> add_continuation(const GreedyReply& reference, std::size_t start,
                                            const GreedyReply& other);
  // With no logprobs, each word up to the first that differs is a position.
  void add_words(const GreedyReply& reference, const GreedyReply& other);
  void add(const Drift& more);

  std::optional<double> divergence() const;
  // Both are 0 with no positions.
  double flip_rate() const;
  double clear_flip_rate() const;
};

// One figure of a drift, beside the limit that holds until a gate sets another.
struct DriftTest {
  const char* metric;
  double value = 0;
  double noise = 0;  // the incumbent's own
  double limit = 0;
  bool missed = false;

  // More prompts might change the result.
  bool is_near() const;
};

// `noise` is the drift of the incumbent from itself. `known` is drift that has been judged
// elsewhere, so that only what comes on top of it counts here.
std::vector<DriftTest> test_drift(const Drift& drift, const Drift& noise, const Drift& known = {});

}  // namespace qualify::steps
