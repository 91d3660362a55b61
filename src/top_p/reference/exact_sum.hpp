#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <cstddef>
#include <cstdint>

namespace qualify::top_p {

// A sum of products of a double and a float, both from 0 to 1, with no rounding at all.
class ExactSum {
 public:
  void add(double value, float factor = 1) {
    int value_exponent = 0;
    int factor_exponent = 0;
    const auto a = static_cast<std::uint64_t>(std::frexp(value, &value_exponent) * 0x1p53);
    const auto b = static_cast<std::uint64_t>(std::frexp(factor, &factor_exponent) * 0x1p24F);
    const Wide product = Wide{a} * b;
    const int position = fraction_bits + value_exponent - 53 + factor_exponent - 24;
    add_word(position, static_cast<std::uint64_t>(product));
    add_word(position + 64, static_cast<std::uint64_t>(product >> 64));
  }

  friend ExactSum operator+(ExactSum sum, const ExactSum& other) {
    for (std::size_t i = 0; i < other.words_.size(); ++i) {
      sum.add_word(static_cast<int>(i) * 64, other.words_[i]);
    }
    return sum;
  }

  friend bool operator<(const ExactSum& a, const ExactSum& b) {
    return std::lexicographical_compare(a.words_.rbegin(), a.words_.rend(), b.words_.rbegin(),
                                        b.words_.rend());
  }

 private:
  using Wide = __uint128_t;

  // Reaches below the last bit of the least subnormal double times the least subnormal float.
  static constexpr int fraction_bits = 21 * 64;

  void add_word(int position, std::uint64_t word) {
    Wide carry = Wide{word} << (position % 64);
    for (std::size_t i = position / 64; carry != 0; ++i) {
      carry += words_[i];
      words_[i] = static_cast<std::uint64_t>(carry);
      carry >>= 64;
    }
  }

  std::array<std::uint64_t, fraction_bits / 64 + 1> words_{};  // least significant first
};

}  // namespace qualify::top_p
