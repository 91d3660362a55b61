// What `show` and the report draw of a difference from the incumbent.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "qualify/steps/outcome.hpp"

namespace qualify::report {

// Two replies, cut at their first differing token, and short enough to draw.
struct SideBySide {
  struct Side {
    std::string token;  // empty where the reply has ended
    std::string rest;
  };

  std::string shared;
  Side incumbent;
  Side own;
};

std::optional<SideBySide> side_by_side(const steps::Attempt& attempt);
// Two indented lines, with the differing tokens in brackets one above the other.
std::string side_by_side_text(const SideBySide& replies, const std::string& profile);

// The mean divergence of a profile's prompts, by their length.
class DepthProfile {
 public:
  struct Point {
    double depth = 0;
    double divergence = 0;
  };

  // Passes over an attempt that has no such facts, or was read from a cache or in a batch.
  void add(const steps::Attempt& attempt, bool is_incumbents);
  std::vector<Point> points() const;
  // A bar for each point. Empty unless there are several.
  std::string text() const;

 private:
  std::map<int, std::vector<Point>> by_octave_;
};

}  // namespace qualify::report
