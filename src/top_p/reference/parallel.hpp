#pragma once

#include <cstddef>
#include <functional>

namespace qualify::top_p {

// Calls task(0) to task(count - 1), each once, on up to `threads` threads. Rethrows what one
// throws.
void parallel_for(std::size_t count, unsigned threads,
                  const std::function<void(std::size_t)>& task);

}  // namespace qualify::top_p
