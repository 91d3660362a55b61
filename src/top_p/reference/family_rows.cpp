#include "family_rows.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <functional>
#include <limits>
#include <numeric>
#include <vector>

#include "order.hpp"
#include "portable_math.hpp"

namespace qualify::top_p::family {
namespace {

using Limits = std::numeric_limits<float>;

float pick(Row row, const std::array<float, variants>& values) {
  return values[row.variant];
}

// A different token for each variant: the first, the last, and evenly between.
float& own_token(Row row) {
  return row.logits[(row.logits.size() - 1) * row.variant / (variants - 1)];
}

template <typename Change>
void change_each(Row row, Change change) {
  std::transform(row.logits.begin(), row.logits.end(), row.logits.begin(), change);
}

void scale(Row row, float factor) {
  change_each(row, [&](float logit) { return logit * factor; });
}

std::vector<float> highest(Row row, std::size_t count) {
  std::vector<float> top(count);
  std::partial_sort_copy(row.logits.begin(), row.logits.end(), top.begin(), top.end(),
                         std::greater{});
  return top;
}

// To the nearest value, ties to even, of a format with that many significant bits.
void narrow(Row row, int digits, int least_exponent) {
  scale(row, pick(row, {1, 1, 2, 2, 3, 3, 4, 0.25F}));
  change_each(row, [&](float logit) {
    const int unit = std::max(std::ilogb(logit), least_exponent) - digits + 1;
    return std::ldexp(std::nearbyint(std::ldexp(logit, -unit)), unit);
  });
}

void spoil(Row row, float value) {
  if (row.variant == 3) {
    std::fill(row.logits.begin(), row.logits.end(), value);
  } else if (row.variant == 1) {
    row.logits.front() = value;
  } else if (row.variant % 2 == 1) {
    own_token(row) = value;
  }
}

}  // namespace

void huge_logit(Row row) {
  const float huge =
      pick(row, {0x1p24F, 0x1.000002p27F, 1e9F, 1e30F, Limits::max(), 1e9F, 1e3F, -1e3F});
  if (row.variant >= 6) {
    // Overflows or underflows unless the maximum is subtracted first.
    change_each(row, [&](float logit) { return logit + huge; });
    return;
  }
  own_token(row) = huge;
  if (row.variant >= 4) {
    row.logits.front() = row.variant == 4 ? -huge : huge;
  }
}

void ties(Row row) {
  const float levels_a_unit = pick(row, {0, 0, 0.25F, 0.5F, 1, 2, 4, 1});
  const float ceiling = row.variant == 7 ? 1 : Limits::max();
  change_each(row, [&](float logit) {
    return levels_a_unit == 0 ? 7 : std::min(std::round(logit * levels_a_unit), ceiling);
  });
  row.p = pick(row, {0.1F, 0.95F, 0.7F, 0.9F, 0.95F, 0.5F, 0.8F, 0.3F});
}

// Neighbouring floats, whose probabilities a tolerance or a float32 softmax cannot tell apart.
void near_ties(Row row) {
  const float spread = pick(row, {1, 4, 16, 256, 1, 4, 16, 256});
  const float centre = row.variant < 4 ? 1.5F : 0x1.8p-6F;
  const float step = std::nextafter(centre, Limits::max()) - centre;
  change_each(row, [&](float logit) { return centre + std::round(logit * spread) * step; });
  row.p = pick(row, {0.95F, 0.9F, 0.6F, 0.3F, 0.95F, 0.9F, 0.6F, 0.3F});
}

// p is the float just over or just under a prefix's mass, or is that mass.
void boundary_mass(Row row) {
  if (row.variant >= 6) {
    std::fill(row.logits.begin(), row.logits.end(), masked);
    row.logits[1] = row.logits[row.logits.size() - 2] = 2;
    // A third token puts the cut inside the band that the reference does not certify.
    row.logits[2] = row.variant == 7 ? -48 : masked;
    row.p = 0.5F;
    return;
  }
  scale(row, 4);
  const std::vector<float> top = highest(row, std::array{1, 5, 40}[row.variant / 2]);
  const auto add = [&](double sum, float logit) {
    return sum + portable::exp(double{logit} - top.front());
  };
  const double mass = std::accumulate(top.begin(), top.end(), 0.0, add) /
                      std::accumulate(row.logits.begin(), row.logits.end(), 0.0, add);
  const auto nearest = static_cast<float>(mass);
  const float over = nearest > mass ? nearest : std::nextafter(nearest, 1.0F);
  row.p = row.variant % 2 == 0 ? over : std::nextafter(over, 0.0F);
}

void p_one(Row row) {
  scale(row, pick(row, {1, 4, 10, 30, 200, 1e6F, 1, 2}));
  row.p = row.variant < 6 ? 1 : std::nextafter(1.0F, 0.0F);
}

void tiny_p(Row row) {
  row.p =
      pick(row, {1e-4F, 1e-6F, 1e-7F, 1e-8F, 1e-12F, 1e-20F, Limits::min(), Limits::denorm_min()});
}

void mixed_p(Row row) {
  scale(row, 2);
  row.p = pick(row, {0.9F, 0.1F, 1, 0.5F, 0.99F, 0.01F, 0.75F, 0.999F});
}

// First weights that are subnormal in float32 or in binary64, then logits that are.
void subnormals(Row row) {
  if (row.variant >= 6) {
    scale(row, row.variant == 6 ? 0x1p-130F : 0x1p-146F);
    row.p = 0.3F;
    return;
  }
  const float depth = pick(row, {88, 92, 96, 100, 104, 720});
  const float head = highest(row, 16).back();
  change_each(row, [&](float logit) { return logit - head - (logit >= head ? 0 : depth); });
  row.p = pick(row, {0.99F, 0.5F, 0.9999F, 0.95F, 0.99999F, 0.99F});
}

void signed_zeros(Row row) {
  const float width = pick(row, {100, 100, 100, 100, 2, 2, 1, 1});
  change_each(row, [&](float logit) {
    return std::abs(logit) < width ? std::copysign(0.0F, logit) : logit;
  });
  row.p = pick(row, {0.1F, 0.3F, 0.75F, 0.95F, 0.5F, 0.9F, 0.6F, 0.9F});
}

// Scattered first, then whole slices of the row, and once all of it.
void masked_tokens(Row row) {
  if (row.variant < 2) {
    for (std::size_t token = 0; token < row.logits.size(); token += row.variant == 0 ? 2 : 7) {
      row.logits[token] = masked;
    }
    return;
  }
  const auto at = [&](float sixteenths) {
    return row.logits.begin() +
           std::lround(sixteenths / 16 * static_cast<float>(row.logits.size()));
  };
  std::fill(at(pick(row, {0, 0, 0, 8, 0, 4, 0, 1})), at(pick(row, {0, 0, 8, 16, 16, 12, 15, 16})),
            masked);
}

// As a grammar or top-k leaves a row, in one batch with rows that nothing has masked.
void few_finite(Row row) {
  const auto count = static_cast<std::size_t>(pick(row, {1, 0, 2, 3, 0, 8, 50, 200}));
  if (count > 0) {
    const float least = highest(row, count).back();
    std::ranges::replace_if(
        row.logits, [&](float logit) { return logit < least; }, masked);
    row.p = 0.6F;
  }
}

// As a confident model's: a few tokens hold nearly all of the mass.
void peaked(Row row) {
  scale(row, pick(row, {3, 4, 6, 10, 20, 2, 2, 2}));
  own_token(row) += pick(row, {0, 0, 0, 0, 0, 14, 17, 22});
}

// Zipf's law, with the ranks scattered over the ids by a prime step.
void long_tail(Row row) {
  constexpr std::size_t prime_step = 2'147'483'647;
  const double exponent = pick(row, {0.8F, 0.9F, 1, 1.1F, 1.2F, 1.3F, 1.5F, 1.7F});
  for (std::size_t token = 0; token < row.logits.size(); ++token) {
    const auto rank = static_cast<double>((token + 1) * prime_step % row.logits.size() + 1);
    row.logits[token] = static_cast<float>(row.logits[token] / 16 - exponent * portable::log(rank));
  }
  row.p = pick(row, {0.95F, 0.99F, 0.95F, 0.999F, 0.99F, 0.999F, 0.9999F, 0.9999F});
}

void bf16(Row row) {
  narrow(row, 8, -126);
}

void fp16(Row row) {
  narrow(row, 11, -14);
}

// A loop that skips or overruns the end of a row then changes the answer.
void likely_ends(Row row) {
  (row.variant % 2 == 0 ? row.logits.back() : row.logits.front()) +=
      pick(row, {9, 9, 12, 12, 6, 6});
}

void nan(Row row) {
  spoil(row, Limits::quiet_NaN());
}

void infinity(Row row) {
  spoil(row, Limits::infinity());
}

void invalid_p(Row row) {
  row.p = pick(
      row, {0.95F, 0, 0.9F, -0.5F, 0.5F, std::nextafter(1.0F, 2.0F), 0.95F, Limits::quiet_NaN()});
}

}  // namespace qualify::top_p::family
