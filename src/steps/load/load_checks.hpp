// Two faults that fail no request and only cost speed, so that timing a load would not name them.
// Each check is one attempt, which counts only if the server's replies can settle the matter.
#pragma once

#include "qualify/steps/session.hpp"

namespace qualify::steps {

inline constexpr std::uint64_t prefix_cache_requests = 4;
inline constexpr std::uint64_t batching_requests = 24;

// A long prompt that is sent again comes from the cache, by the server's count or by the clock.
Task<> check_prefix_cache(Session& session, std::int64_t prefix_words);

// Requests with no max_tokens run side by side, if those with one do.
Task<> check_batching(Session& session);

}  // namespace qualify::steps
