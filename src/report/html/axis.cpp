#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "chart.hpp"

namespace qualify::report::html {
namespace {

constexpr int most_intervals = 5;
constexpr double widest_linear_ratio = 30;
// A bundle may hold any number, and the arithmetic below must stay finite.
constexpr double largest_drawn = 1e18;
constexpr double smallest_drawn = 1e-18;

// The least of 1, 2 and 5 times a power of ten that reaches `rough`.
double round_step(double rough) {
  const double power = std::pow(10, std::floor(std::log10(rough)));
  for (const double factor : {1, 2, 5}) {
    if (factor * power >= rough) {
      return factor * power;
    }
  }
  return 10 * power;
}

}  // namespace

double Axis::share_at(double value) const {
  value = std::clamp(value, low, high);
  return logarithmic ? std::log(value / low) / std::log(high / low) : (value - low) / (high - low);
}

Axis linear_axis(double low, double high) {
  low = std::clamp(low, -largest_drawn, largest_drawn);
  high = std::clamp(high, -largest_drawn, largest_drawn);
  if (high - low <= std::max(1e-4 * std::abs(high), smallest_drawn)) {
    const double margin = std::abs(high) > smallest_drawn ? std::abs(high) / 10 : 1;
    low = low == 0 ? 0 : low - margin;
    high += margin;
  }
  const double step = round_step((high - low) / most_intervals);
  const auto first = static_cast<std::int64_t>(std::floor(low / step));
  const auto last = static_cast<std::int64_t>(std::ceil(high / step));
  Axis axis{static_cast<double>(first) * step, static_cast<double>(last) * step};
  for (std::int64_t tick = first; tick <= last; ++tick) {
    axis.ticks.push_back(static_cast<double>(tick) * step);
  }
  return axis;
}

Axis fitting_axis(double low, double high) {
  if (low < smallest_drawn || high > largest_drawn || high < widest_linear_ratio * low) {
    return linear_axis(low, high);
  }
  const auto first = static_cast<int>(std::floor(std::log10(low)));
  const auto last = static_cast<int>(std::ceil(std::log10(high)));
  Axis axis{std::pow(10, first), std::pow(10, last), true};
  for (int power = first; power <= last; power += 1 + (last - first - 1) / most_intervals) {
    axis.ticks.push_back(std::pow(10, power));
  }
  return axis;
}

std::string tick_label(double value) {
  if (std::abs(value) >= 1e6) {
    return fmt::format("{:g}M", value / 1e6);
  }
  return std::abs(value) >= 1e4 ? fmt::format("{:g}k", value / 1e3) : fmt::format("{:g}", value);
}

}  // namespace qualify::report::html
