#include "elementwise.hpp"

#include "portable_math.hpp"
#include "random.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "elementwise.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace qualify::top_p::HWY_NAMESPACE {

// Three short loops, not one long one, so that the processor can overlap their iterations.
HWY_FLATTEN void draw_normals(std::uint64_t seed, std::uint64_t pass, std::uint32_t first_lane,
                              Draw& draw) {
  std::array<std::array<std::uint32_t, lanes_per_draw>, 4> words;
  const auto pass_low = static_cast<std::uint32_t>(pass);
  const auto pass_high = static_cast<std::uint32_t>(pass >> 32);
  for (std::uint32_t i = 0; i < lanes_per_draw; ++i) {
    const PhiloxWords block = philox({pass_low, pass_high, first_lane + i, 0}, seed);
    for (std::size_t j = 0; j < block.size(); ++j) {
      words[j][i] = block[j];
    }
  }
  for (std::size_t j = 0; j < words.size(); j += 2) {
    std::array<double, lanes_per_draw> radius;
    for (std::size_t i = 0; i < lanes_per_draw; ++i) {
      radius[i] = normal_radius(words[j][i]);
    }
    for (std::size_t i = 0; i < lanes_per_draw; ++i) {
      const auto [first, second] = normal_pair(radius[i], words[j + 1][i]);
      draw[j][i] = first;
      draw[j + 1][i] = second;
    }
  }
}

HWY_FLATTEN void to_float32_weights(std::span<float> logits, float maximum) {
  for (float& x : logits) {
    x = static_cast<float>(portable::exp(x - maximum));
  }
}

// Masks in place of branches, so that the loop vectorises.
HWY_FLATTEN OutputScan scan_output(std::span<const float> input, std::span<const float> output) {
  OutputScan scan;
  for (std::size_t i = 0; i < input.size(); ++i) {
    const std::uint32_t kept = std::isfinite(output[i]) ? UINT32_MAX : 0;
    scan.kept += kept & 1;
    scan.altered |= is_altered(input[i], output[i]) ? 1 : 0;
    scan.lowest_kept_key = std::min(scan.lowest_kept_key, key_of(input[i]) | ~kept);
    scan.highest_dropped_key = std::max(scan.highest_dropped_key, key_of(input[i]) & ~kept);
  }
  return scan;
}

}  // namespace qualify::top_p::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace qualify::top_p {

HWY_EXPORT(draw_normals);
HWY_EXPORT(to_float32_weights);
HWY_EXPORT(scan_output);

void draw_normals(std::uint64_t seed, std::uint64_t pass, std::uint32_t first_lane, Draw& draw) {
  HWY_DYNAMIC_DISPATCH(draw_normals)(seed, pass, first_lane, draw);
}

void to_float32_weights(std::span<float> logits, float maximum) {
  HWY_DYNAMIC_DISPATCH(to_float32_weights)(logits, maximum);
}

OutputScan scan_output(std::span<const float> input, std::span<const float> output) {
  return HWY_DYNAMIC_DISPATCH(scan_output)(input, output);
}

}  // namespace qualify::top_p
#endif
