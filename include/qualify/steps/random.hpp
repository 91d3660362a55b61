// Seeded choices that come out the same with every compiler and library, as a stored bundle needs.
#pragma once

#include <cstdint>
#include <iterator>
#include <string>
#include <string_view>
#include <vector>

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

  // `count` different ones of the choices.
  template <typename Range>
  auto pick_several(const Range& choices, std::size_t count) {
    std::vector picked(std::begin(choices), std::end(choices));
    for (std::size_t index = 0; index < count; ++index) {
      std::swap(picked[index], picked[index + next() % (picked.size() - index)]);
    }
    picked.resize(count);
    return picked;
  }

 private:
  std::uint64_t state_;
};

// Plain words with spaces between, each of them one token in common vocabularies.
std::string random_words(Random& random, std::size_t count);

}  // namespace qualify::steps
