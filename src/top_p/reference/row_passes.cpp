#include "row_passes.hpp"

#include <algorithm>
#include <array>
#include <limits>
#include <numbers>

#include "order.hpp"
#include "portable_math.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "row_passes.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace qualify::top_p::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

// Capped so that two vectors fit in vector_slack.
constexpr hn::CappedTag<float, vector_slack / 2> floats;
constexpr hn::CappedTag<double, vector_slack / 2> doubles;
constexpr hn::RebindToUnsigned<decltype(doubles)> words;
using Doubles = hn::Vec<decltype(doubles)>;
using Words = hn::Vec<decltype(words)>;

// Calls visit(values, index) on runs of `step` values. The last run is padded with -inf.
template <class Visit>
HWY_INLINE void for_each_run(std::span<const float> row, std::size_t step, Visit visit) {
  std::size_t index = 0;
  for (; index + step <= row.size(); index += step) {
    visit(row.data() + index, index);
  }
  if (index < row.size()) {
    std::array<float, vector_slack> padded;
    padded.fill(masked);
    std::copy_n(&row[index], row.size() - index, padded.begin());
    visit(padded.data(), index);
  }
}

HWY_INLINE Doubles widen(const float* values) {
  const hn::Rebind<float, decltype(doubles)> narrow;
  return hn::PromoteTo(doubles, hn::LoadU(narrow, values));
}

HWY_INLINE Doubles line(Doubles x, double constant, double slope) {
  return hn::Add(hn::Mul(x, hn::Set(doubles, slope)), hn::Set(doubles, constant));
}

// A Chebyshev fit of 2^r on [-1/2, 1/2], good to 2^-33 and exact at 0.
HWY_INLINE Doubles exp2_near_zero(Doubles r) {
  const Doubles square = hn::Mul(r, r);
  const Doubles low = hn::Add(line(r, 1, 0x1.62e42fefa39efp-1),
                              hn::Mul(square, line(r, 0x1.ebfbe045f4d3cp-3, 0x1.c6b08d883dca1p-5)));
  const Doubles high =
      hn::Add(line(r, 0x1.3b2a1b7152befp-7, 0x1.5d879ead06a82p-10),
              hn::Mul(square, line(r, 0x1.443fffc90db59p-13, 0x1.00a581594758ep-16)));
  return hn::Add(low, hn::Mul(hn::Mul(square, square), high));
}

// A weight is 2^(n + r + bits) for an integer n. Adding 2^r to the power of two whose last bit is
// worth 2^-(n + bits) scales it and rounds it in one step.
HWY_INLINE void reduce_range(Doubles logit, WeightScale scale, double* r, std::uint64_t* power) {
  const Doubles below_maximum = hn::Sub(logit, hn::Set(doubles, scale.maximum));
  const Doubles exponent =
      hn::Max(hn::Mul(below_maximum, hn::Set(doubles, std::numbers::log2e)), hn::Set(doubles, -64));
  const Doubles offset = hn::Set(doubles, portable::rounder + 1023 + 52 - scale.bits);
  const Doubles rounded = hn::Sub(offset, exponent);
  hn::Store(hn::Sub(exponent, hn::Sub(offset, rounded)), doubles, r);
  hn::Store(hn::ShiftLeft<52>(hn::BitCast(words, rounded)), words, power);
}

// Calls visit(logits, weights, index) on each vector. The work is split into two loops over a run,
// because one long chain of dependent operations is slower.
template <class Visit>
HWY_INLINE void for_each_weight(std::span<const float> row, WeightScale scale, Visit visit) {
  for_each_run(row, vector_slack, [&](const float* values, std::size_t index) HWY_ATTR {
    HWY_ALIGN std::array<double, vector_slack> r;
    HWY_ALIGN std::array<std::uint64_t, vector_slack> powers;
    for (std::size_t i = 0; i < vector_slack; i += hn::Lanes(doubles)) {
      reduce_range(widen(values + i), scale, &r[i], &powers[i]);
    }
    for (std::size_t i = 0; i < vector_slack; i += hn::Lanes(doubles)) {
      const auto power = hn::Load(words, &powers[i]);
      const Doubles sum =
          hn::Add(exp2_near_zero(hn::Load(doubles, &r[i])), hn::BitCast(doubles, power));
      visit(widen(values + i), hn::Sub(hn::BitCast(words, sum), power), index + i);
    }
  });
}

float row_maximum(std::span<const float> row) {
  const std::size_t lanes = hn::Lanes(floats);
  auto maximum = hn::Set(floats, masked);
  auto ordered = hn::Eq(maximum, maximum);
  for_each_run(row, 2 * lanes, [&](const float* values, std::size_t) HWY_ATTR {
    const auto a = hn::LoadU(floats, values);
    const auto b = hn::LoadU(floats, values + lanes);
    maximum = hn::Max(maximum, hn::Max(a, b));
    ordered = hn::And(ordered, hn::And(hn::Eq(a, a), hn::Eq(b, b)));
  });
  return hn::AllTrue(floats, ordered) ? hn::GetLane(hn::MaxOfLanes(floats, maximum)) + 0.0F
                                      : std::numeric_limits<float>::quiet_NaN();
}

// Writes the scaled logit straight into a float's bits (Schraudolph, 1999).
HWY_INLINE auto rough_weight(const float* values, float maximum) {
  const auto bits = hn::MulAdd(hn::Sub(hn::LoadU(floats, values), hn::Set(floats, maximum)),
                               hn::Set(floats, std::numbers::log2e_v<float> * 0x1p23F),
                               hn::Set(floats, 126.944F * 0x1p23F));
  const hn::RebindToSigned<decltype(floats)> integers;
  return hn::BitCast(floats, hn::ConvertTo(integers, hn::Max(bits, hn::Set(floats, 0x1p23F))));
}

float rough_total(std::span<const float> row, float maximum) {
  const std::size_t lanes = hn::Lanes(floats);
  auto total = hn::Zero(floats);
  for_each_run(row, 2 * lanes, [&](const float* values, std::size_t) HWY_ATTR {
    total = hn::Add(total,
                    hn::Add(rough_weight(values, maximum), rough_weight(values + lanes, maximum)));
  });
  return hn::GetLane(hn::SumOfLanes(floats, total));
}

RowWeights weigh_row(std::span<const float> row, WeightScale scale, float threshold) {
  auto total = hn::Zero(words);
  auto above = hn::Zero(words);
  for_each_weight(row, scale, [&](Doubles logit, Words weight, std::size_t) HWY_ATTR {
    const auto is_above = hn::RebindMask(words, hn::Gt(logit, hn::Set(doubles, threshold)));
    total = hn::Add(total, weight);
    above = hn::Add(above, hn::IfThenElseZero(is_above, weight));
  });
  return {hn::GetLane(hn::SumOfLanes(words, total)), hn::GetLane(hn::SumOfLanes(words, above))};
}

void weigh(std::span<const float> logits, WeightScale scale, std::uint64_t* weights) {
  for_each_weight(logits, scale, [&](Doubles, Words weight, std::size_t index) HWY_ATTR {
    hn::StoreU(weight, words, weights + index);
  });
}

// For each mask of eight lanes, the numbers of its set lanes. Highway 1.0's own CompressStore,
// built by GCC, copies its table to the stack on every call and is ten times slower.
constexpr auto set_lanes = [] {
  std::array<std::array<std::int32_t, 8>, 256> table{};
  for (std::size_t mask = 0; mask < table.size(); ++mask) {
    for (std::int32_t lane = 0, count = 0; lane < 8; ++lane) {
      if ((mask >> lane & 1) != 0) {
        table[mask][count++] = lane;
      }
    }
  }
  return table;
}();

BandCounts gather_band(std::span<const float> row, Band band, float* inside) {
  const hn::CappedTag<float, 8> eight;
  BandCounts counts{};
  for_each_run(row, hn::Lanes(eight), [&](const float* values, std::size_t) HWY_ATTR {
    const auto logit = hn::LoadU(eight, values);
    const auto above = hn::Gt(logit, hn::Set(eight, band.high));
    const auto within = hn::AndNot(above, hn::Ge(logit, hn::Set(eight, band.low)));
    std::array<std::uint8_t, 8> mask{};
    hn::StoreMaskBits(eight, within, mask.data());
    const auto lanes = hn::SetTableIndices(eight, set_lanes[mask[0]].data());
    hn::StoreU(hn::TableLookupLanes(logit, lanes), eight, inside + counts.inside);
    counts.inside += hn::CountTrue(eight, within);
    counts.above += hn::CountTrue(eight, above);
  });
  return counts;
}

HWY_INLINE auto in_band(const float* values, Band band) {
  const auto logit = hn::LoadU(floats, values);
  return hn::And(hn::Ge(logit, hn::Set(floats, band.low)),
                 hn::Le(logit, hn::Set(floats, band.high)));
}

std::vector<Token> tokens_in_band(std::span<const float> row, Band band, std::size_t limit) {
  const std::size_t lanes = hn::Lanes(floats);
  std::vector<Token> tokens;
  for (std::size_t index = 0; index < row.size() && tokens.size() < limit;) {
    while (index + 2 * lanes <= row.size() &&
           hn::AllFalse(floats,
                        hn::Or(in_band(&row[index], band), in_band(&row[index + lanes], band)))) {
      index += 2 * lanes;
    }
    for (const std::size_t end = std::min(index + 2 * lanes, row.size()); index < end; ++index) {
      if (row[index] >= band.low && row[index] <= band.high && tokens.size() < limit) {
        tokens.push_back(static_cast<Token>(index));
      }
    }
  }
  return tokens;
}

}  // namespace qualify::top_p::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace qualify::top_p {

HWY_EXPORT(row_maximum);
HWY_EXPORT(rough_total);
HWY_EXPORT(weigh_row);
HWY_EXPORT(weigh);
HWY_EXPORT(gather_band);
HWY_EXPORT(tokens_in_band);

float row_maximum(std::span<const float> row) {
  return HWY_DYNAMIC_DISPATCH(row_maximum)(row);
}

float rough_total(std::span<const float> row, float maximum) {
  return HWY_DYNAMIC_DISPATCH(rough_total)(row, maximum);
}

RowWeights weigh_row(std::span<const float> row, WeightScale scale, float threshold) {
  return HWY_DYNAMIC_DISPATCH(weigh_row)(row, scale, threshold);
}

void weigh(std::span<const float> logits, WeightScale scale, std::uint64_t* weights) {
  HWY_DYNAMIC_DISPATCH(weigh)(logits, scale, weights);
}

BandCounts gather_band(std::span<const float> row, Band band, float* inside) {
  return HWY_DYNAMIC_DISPATCH(gather_band)(row, band, inside);
}

std::vector<Token> tokens_in_band(std::span<const float> row, Band band, std::size_t limit) {
  return HWY_DYNAMIC_DISPATCH(tokens_in_band)(row, band, limit);
}

}  // namespace qualify::top_p
#endif
