// Faults that fail no request and only cost speed, so that timing a load would not name them.
#pragma once

#include <optional>

#include "qualify/steps/session.hpp"

namespace qualify::steps {

inline constexpr std::uint64_t prefix_cache_requests = 4;
inline constexpr std::uint64_t batching_requests = 24;

// Each of these two is one attempt, which counts only if the server's replies can settle the
// matter. A long prompt that is sent again comes from the cache.
Task<> check_prefix_cache(Session& session, std::int64_t prefix_words);
// Requests with no max_tokens run side by side, if those with one do.
Task<> check_batching(Session& session);

// A prompt that was sent cold, and then again. A hit shows by the server's count or by the clock.
struct CacheTrial {
  static constexpr std::int64_t fewest_words = 600;  // some caches keep blocks of 528 tokens

  std::int64_t words = 0;
  std::int64_t cold_us = 0;
  std::int64_t warm_us = 0;
  std::optional<std::int64_t> cached;

  bool hit() const;
  bool can_tell() const;
};

enum class Batching { side_by_side, in_turn, unclear };

struct BatchSize {
  std::size_t words;  // that each request asks for
  std::size_t most_chunks;
  std::size_t most_tries;
};

// Sends four requests at once, until they overlap.
Task<Batching> observe_batching(Session& session, Attempt& attempt, bool unlimited, BatchSize size);

inline constexpr double default_idle_seconds = 5;
inline constexpr std::int64_t idle_poll_us = 100'000;

// Nothing if the server has no gauge.
Task<std::optional<double>> requests_in_progress(Session& session, Attempt& attempt);
// A server that has other users is held to the load that it had before.
Task<> expect_idle(Session& session, Attempt& attempt, double before, double seconds,
                   std::string advice);

}  // namespace qualify::steps
