// Line charts as inline SVG. Each is drawn at the width of a phone, so that its text stays legible.
#pragma once

#include <string>
#include <vector>

#include "markup.hpp"

namespace qualify::report::html {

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
