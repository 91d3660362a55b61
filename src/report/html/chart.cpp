#include "chart.hpp"

#include <algorithm>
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
  return each.empty() ? each : compose("<div class=\"figures\">\n{}</div>\n", each);
}

}  // namespace qualify::report::html
