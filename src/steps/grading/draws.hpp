// Holds the tokens that a server drew to the logprobs that it gave for them.
// docs/reference/sampler.md has the method.
#pragma once

#include <algorithm>
#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "qualify/protocol/reply.hpp"

namespace qualify::steps {

// At most one of the last three is set, and only at temperature 1: engines apply them in different
// orders.
struct Sampling {
  std::optional<double> temperature = 1;  // none: whatever the server does unasked
  double top_p = 1;
  std::size_t top_k = 0;
  double min_p = 0;
};

struct Count {
  std::size_t hits = 0;
  std::size_t trials = 0;
};

class Draws {
 public:
  explicit Draws(Sampling asked) : asked_(asked) {}

  // Passes over a position that has no real logprobs. They are multiplied by `scale` first.
  void add(const protocol::TokenLogprobs& position, double scale = 1);

  const Sampling& asked() const { return asked_; }
  std::size_t size() const { return far_.trials; }
  // Tokens from outside the kept set, of the draws whose logprobs reach to its end.
  Count outside() const { return outside_; }
  // Of those, the ones in whose place the likeliest token would have ended the reply.
  std::size_t endings_passed_over() const { return endings_passed_over_; }
  // Tokens that were not among the five likeliest.
  Count far() const { return far_; }

  // The one under which the draws inside the kept set are likeliest, from 0.05 to 20.
  double temperature() const;
  // Each of these is about a standard normal for a right sampler. The first is above 0 if the draws
  // are hotter than was asked, and the second if the last kept token is drawn too often.
  double heat() const;
  double edge() const;
  // As large as such a normal, if both have one temperature.
  double distance_from(const Draws& other) const;

 private:
  // Both are relative to the likeliest token.
  struct Draw {
    std::vector<double> kept;
    double chosen = 0;
  };

  struct Fit {
    double log_likelihood = 0;
    double slope = 0;
  };

  Fit fit(double inverse_temperature) const;

  Sampling asked_;
  std::vector<Draw> inside_;
  Count outside_;
  std::size_t endings_passed_over_ = 0;
  Count far_;
  double edge_drawn_ = 0;
  double edge_expected_ = 0;
};

enum class Flaw { outside, temperature, edge, tail };

struct Audit {
  std::optional<Flaw> flaw;
  bool wants_more = false;  // more draws might change that
};

// With fewer draws than this, only what is plain to see is a flaw.
inline constexpr std::size_t draws_for_a_verdict = 384;

// In all, for a check that the first `planned` draws left in doubt.
constexpr std::size_t draws_for_a_second_look(std::size_t planned) {
  return std::max(2 * planned, draws_for_a_verdict);
}

// A flaw that the incumbent shares is none. `incumbents` may be null.
Audit audit(const Draws& draws, const Draws* incumbents);

}  // namespace qualify::steps
