// How far two greedy replies to one prompt lie apart. Up to and including the first token that
// differs, both were generated from identical prefixes; nothing after it can be compared.
#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "qualify/campaign/step_kind.hpp"
#include "qualify/protocol/reply.hpp"
#include "qualify/steps/outcome.hpp"

namespace qualify::steps {

struct GreedyReply {
  std::vector<protocol::TokenLogprobs> tokens;
  std::string content;
  bool ended = false;      // by itself, not at the token limit
  std::size_t length = 0;  // in tokens, by `usage`: with those that have no logprobs
};

// KL(reference || other) in nats, over the reference's listed tokens and one class for the rest. A
// token that `other` does not list gets the nearest probability that its list allows. Rounded to
// millionths, which keeps the last bits of exp and log out of a decision.
double top_k_divergence(const protocol::TokenLogprobs& reference,
                        const protocol::TokenLogprobs& other);

struct Drift {
  std::size_t replies = 0;
  std::size_t positions = 0;
  std::size_t blind = 0;        // would have been positions, had both sides listed alternatives
  std::size_t flips = 0;        // positions with another token, which is at most one in a reply
  std::size_t clear_flips = 0;  // of those, the ones that were no near tie for the reference
  std::vector<double> divergences;

  void add(const GreedyReply& reference, const GreedyReply& other);
};

// The metrics of `fidelity`, and the limits that hold until a gate sets others.

std::vector<campaign::MetricKind> drift_metrics();

// `noise` is the drift of the incumbent from itself.
PairedGrades judge_drift(const Drift& drift, const Drift& noise);

}  // namespace qualify::steps
