#include <gtest/gtest.h>

#include <bit>
#include <random>

#include "fixtures.hpp"
#include "random.hpp"

namespace qualify::top_p::test {
namespace {

double ulps(double found, double expected) {
  return std::abs(found - expected) /
         (std::nextafter(std::abs(expected), inf) - std::abs(expected));
}

TEST(PortableMath, IsWithinTwoUlpsOfMpfr) {
  std::mt19937 random(1);
  for (int i = 0; i < 20000; ++i) {
    // Shifted so that small words, and words just under 2^32, are as likely as any.
    auto word = static_cast<std::uint32_t>(random() >> (i % 32));
    word = i % 3 == 0 ? ~word : word;
    const double u = spread(word, uniform_step);
    const double angle = spread(word, angle_step);
    const double x = -750 * u;
    ASSERT_LE(ulps(portable::exp(x), correctly_rounded(mpfr_exp, x)), 2) << x;
    ASSERT_LE(ulps(portable::log(u), correctly_rounded(mpfr_log, u)), 2) << u;
    ASSERT_LE(ulps(portable::sin_cos(angle).sin, correctly_rounded(mpfr_sin, angle)), 2) << angle;
    ASSERT_LE(ulps(portable::sin_cos(angle).cos, correctly_rounded(mpfr_cos, angle)), 2) << angle;
  }
  EXPECT_EQ(portable::exp(0), 1);
  EXPECT_EQ(portable::exp(-inf), 0);
}

// Under 2^28 the binary64 product is exact, so only larger words could be rounded twice.
TEST(Generator, SpreadsEveryLargeWordAsAFusedMultiplyAddDoes) {
  const auto step = static_cast<float>(angle_step);
  std::size_t different = 0;
  for (auto bits = std::bit_cast<std::uint32_t>(0x1p28F);
       bits <= std::bit_cast<std::uint32_t>(0x1p32F); ++bits) {
    const auto value = std::bit_cast<float>(bits);
    const auto word = value < 0x1p32F ? static_cast<std::uint32_t>(value) : UINT32_MAX;
    different += spread(word, angle_step) != std::fmaf(value, step, step / 2) ? 1 : 0;
  }
  EXPECT_EQ(different, 0);
}

TEST(Generator, PlacesEachLanesValuesAGridApart) {
  constexpr std::size_t grid = 288768;
  constexpr std::uint64_t seed = 0x123456789ABCDEF;
  const std::vector<Shape> before = {{1, 1}, {grid * 4, 1}, {grid * 4 + 1, 1}};  // 1 + 1 + 2 passes
  const Logits logits = generate_logits(seed, before, {grid + 7, 5});
  for (std::size_t end = logits.values.size(); end > 0; end -= std::min<std::size_t>(end, 9973)) {
    const std::size_t at = end - 1;
    const auto pass = static_cast<std::uint32_t>(4 + at / (4 * grid));
    const auto words = philox({pass, 0, static_cast<std::uint32_t>(at % grid), 0}, seed);
    const std::size_t j = at / grid % 4;
    ASSERT_EQ(logits.values[at], normal_pair(normal_radius(words[j & 2]), words[j | 1])[j & 1]);
  }
}

TEST(Generator, DrawsStandardNormalsWhateverTheThreadCount) {
  const Logits logits = generate_logits(7, {}, {100003, 3}, 1);
  EXPECT_TRUE(logits.values == generate_logits(7, {}, logits.shape, 5).values);
  double sum = 0;
  double squares = 0;
  for (const double value : logits.values) {
    sum += value;
    squares += value * value;
  }
  EXPECT_NEAR(sum / 300009, 0, 0.008);  // four standard errors
  EXPECT_NEAR(squares / 300009, 1, 0.011);
}

}  // namespace
}  // namespace qualify::top_p::test
