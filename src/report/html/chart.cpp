#include "chart.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <set>

namespace qualify::report::html {
namespace {

constexpr std::size_t look_count = 6;
constexpr std::size_t most_ticks_at_points = 7;

struct Plot {
  static constexpr double left = 40;
  static constexpr double right = 304;
  static constexpr double top = 22;
  static constexpr double bottom = 152;

  Axis across;
  Axis up;

  double x(double value) const { return left + (right - left) * across.share_at(value); }
  double y(double value) const { return bottom - (bottom - top) * up.share_at(value); }
};

// Levels such as 1, 2, 4, 8 are their own ticks, if their labels then keep apart.
void tick_at_points(const std::set<double>& values, Axis& axis) {
  if (values.size() < 2 || values.size() > most_ticks_at_points || *values.begin() <= 0) {
    return;
  }
  const Axis own{*values.begin(), *values.rbegin(), true, {values.begin(), values.end()}};
  const auto crowded = [&](double one, double next) {
    return own.share_at(next) - own.share_at(one) < 0.1;
  };
  if (std::ranges::adjacent_find(own.ticks, crowded) == own.ticks.end()) {
    axis = own;
  }
}

Html grid_lines(const Plot& plot) {
  Html lines;
  for (const double tick : plot.across.ticks) {
    lines += compose(R"(<path class="rule" d="M{0:.1f} {1}V{2}"/>)"
                     R"(<text x="{0:.1f}" y="{3}" text-anchor="middle">{4}</text>)",
                     plot.x(tick), Plot::top, Plot::bottom, Plot::bottom + 15, tick_label(tick));
  }
  for (const double tick : plot.up.ticks) {
    lines += compose(R"(<path class="rule" d="M{1} {0:.1f}H{2}"/>)"
                     R"(<text x="{3}" y="{0:.1f}" dy="4" text-anchor="end">{4}</text>)",
                     plot.y(tick), Plot::left, Plot::right, Plot::left - 5, tick_label(tick));
  }
  return lines;
}

Html curve(const Plot& plot, const Series& series, bool dotted) {
  Html points;
  Html dots;
  for (const Point& point : series.points) {
    points += compose("{:.1f},{:.1f} ", plot.x(point.x), plot.y(point.y));
    if (dotted || series.points.size() == 1) {
      dots += compose(R"(<circle class="dot" cx="{:.1f}" cy="{:.1f}" r="3"/>)", plot.x(point.x),
                      plot.y(point.y));
    }
  }
  return compose(R"(<g class="s{}"><polyline class="series" points="{}"/>{}</g>)",
                 series.look % look_count, points, dots);
}

Html key_line(const Series& series) {
  return compose(R"(<p><svg class="key" aria-hidden="true"><path class="series s{}" d="M0 4H24"/>)"
                 "</svg><b>{}</b> {}</p>",
                 series.look % look_count, series.name, series.remark);
}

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

// Logarithmic where the values are so far apart that a linear one would hide the small ones.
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

}  // namespace

Html chart(const Chart& drawn) {
  std::set<double> across;
  double highest = 0;
  for (const Series& series : drawn.series) {
    for (const Point& point : series.points) {
      across.insert(point.x);
      highest = std::max(highest, point.y);
    }
  }
  if (across.empty()) {
    return {};
  }
  Plot plot{fitting_axis(drawn.x_from_zero ? 0 : *across.begin(), *across.rbegin()),
            linear_axis(0, highest)};
  if (drawn.dotted) {
    tick_at_points(across, plot.across);
  }
  Html curves;
  Html key;
  for (const Series& series : drawn.series) {
    if (!series.points.empty()) {
      curves += curve(plot, series, drawn.dotted);
      key += key_line(series);
    }
  }
  return compose(R"(<figure><figcaption>{0}</figcaption>)"
                 R"(<svg viewBox="0 0 324 186" role="img" aria-label="{0}">{1}{2})"
                 R"(<text x="0" y="10">{3}</text>)"
                 R"(<text x="172" y="183" text-anchor="middle">{4}{5}</text></svg>{6}</figure>)"
                 "\n",
                 drawn.title, grid_lines(plot), curves, drawn.y_label, drawn.x_label,
                 plot.across.logarithmic ? " (log scale)" : "", key);
}

Html figures(const Html& each) {
  return around("<div class=\"figures\">\n{}</div>\n", each);
}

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

std::string tick_label(double value) {
  if (std::abs(value) >= 1e6) {
    return fmt::format("{:g}M", value / 1e6);
  }
  return std::abs(value) >= 1e4 ? fmt::format("{:g}k", value / 1e3) : fmt::format("{:g}", value);
}

}  // namespace qualify::report::html
