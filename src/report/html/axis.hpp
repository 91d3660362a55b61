// Places values along one side of a chart.
#pragma once

#include <string>
#include <vector>

namespace qualify::report::html {

struct Axis {
  double low = 0;
  double high = 1;
  bool logarithmic = false;
  std::vector<double> ticks;

  // From 0 at `low` to 1 at `high`, and never outside them.
  double share_at(double value) const;
};

// Both reach from a round number at or below `low` to one at or above `high`.
Axis linear_axis(double low, double high);
// Logarithmic where the values are so far apart that a linear one would hide the small ones.
Axis fitting_axis(double low, double high);

// "250", "12.5k", "3M".
std::string tick_label(double value);

}  // namespace qualify::report::html
