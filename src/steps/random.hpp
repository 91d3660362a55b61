// Seeded choices that come out the same with every compiler and library, as a stored bundle needs.
#pragma once

#include <cstdint>
#include <iterator>
#include <string>
#include <string_view>

namespace qualify::steps {

class Random {
 public:
  explicit Random(std::string_view seed);

  std::uint64_t next();
  // From `least` to `most`, both included.
  std::int64_t between(std::int64_t least, std::int64_t most);

  template <typename Range>
  const auto& pick(const Range& choices) {
    return choices[next() % std::size(choices)];
  }

 private:
  std::uint64_t state_;
};

// Plain words with spaces between, each of them one token in common vocabularies.
std::string random_words(Random& random, std::size_t count);

}  // namespace qualify::steps
