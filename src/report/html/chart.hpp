// Places values along one side of a chart.
#pragma once

#include <string>
#include <vector>

#include "qualify/report/page.hpp"

namespace qualify::report::html {

struct Axis {
  double low = 0;
  double high = 1;
  bool logarithmic = false;
  std::vector<double> ticks;

  // From 0 at `low` to 1 at `high`, and never outside them.
  double share_at(double value) const;
};

// It reaches from a round number at or below `low` to one at or above `high`.
Axis linear_axis(double low, double high);

// "250", "12.5k", "3M".
std::string tick_label(double value);

// Line charts as inline SVG. Each is drawn at the width of a phone, so that its text stays legible.

struct Point {
  double x = 0;
  double y = 0;
};

struct Series {
  std::string name;
  std::size_t look = 0;  // its colour and its dashes
  std::vector<Point> points;
  std::string remark;  // in the key, after the name
};

struct Chart {
  std::string title;
  std::string x_label;
  std::string y_label;  // that axis begins at 0
  std::vector<Series> series;
  bool dotted = false;  // each point is a reading of its own, and is marked
  bool x_from_zero = false;
};

// Nothing if no series has a point.
Html chart(const Chart& drawn);

// Sets figures side by side, as many as fit.
Html figures(const Html& each);

}  // namespace qualify::report::html
