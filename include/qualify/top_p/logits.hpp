// Batches of logits, and the seeded generator that lets a reviewer rebuild them bit for bit.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

namespace qualify::top_p {

using Token = std::uint32_t;

inline constexpr std::uint32_t max_vocabulary = 1U << 24;

// Wherever a function takes `threads`, this asks for one a core. Results never depend on it.
inline constexpr unsigned all_cores = 0;

struct Shape {
  std::uint32_t vocabulary = 0;
  std::uint32_t batch = 0;

  std::size_t size() const { return std::size_t{vocabulary} * batch; }
  bool operator==(const Shape&) const = default;
};

// Row-major, with no padding.
struct Logits {
  Shape shape;
  std::vector<float> values;

  std::span<const float> row(std::size_t index) const {
    return std::span(values).subspan(index * shape.vocabulary, shape.vocabulary);
  }
};

// Draws standard normal logits as torch.randn does on a 188-SM GPU. A seed is one stream, so a
// tensor depends on the shapes drawn before it, though not on their values.
Logits generate_logits(std::uint64_t seed, std::span<const Shape> drawn_before, Shape shape,
                       unsigned threads = all_cores);

// All that one call of a kernel is given.

struct Problem {
  Logits logits;
  std::vector<float> p;       // one for each row
  std::uint32_t padding = 0;  // floats after each row in the kernel's memory, but not in `logits`

  std::size_t row_stride() const { return std::size_t{logits.shape.vocabulary} + padding; }
};

}  // namespace qualify::top_p
