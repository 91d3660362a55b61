#include "parallel.hpp"

#include <algorithm>
#include <atomic>
#include <future>
#include <thread>
#include <vector>

#include "qualify/top_p/logits.hpp"

namespace qualify::top_p {

void parallel_for(std::size_t count, unsigned threads,
                  const std::function<void(std::size_t)>& task) {
  if (threads == all_cores) {
    threads = std::thread::hardware_concurrency();
  }
  std::atomic<std::size_t> next = 0;
  const auto work = [&] {
    for (std::size_t index = next++; index < count; index = next++) {
      task(index);
    }
  };
  // A future waits for its thread when it is destroyed, so an exception leaves none running.
  std::vector<std::future<void>> others;
  while (others.size() + 1 < std::min<std::size_t>(threads, count)) {
    others.push_back(std::async(std::launch::async, work));
  }
  work();
  for (std::future<void>& other : others) {
    other.get();
  }
}

}  // namespace qualify::top_p
