// Whether one server's answers are marked more often than chance would have it, where each request
// was answered by it and, once or twice, by another. docs/reference/statistics.md has the method.
#pragma once

#include <cstddef>
#include <vector>

namespace qualify::stats {

// One request, on which some of the answers have a mark and some do not.
struct Toss {
  double chance = 0;  // that the candidate's is among the marked, if the servers are alike
  bool marked = false;
};

struct Departure {
  std::size_t group = 0;
  double chance = 1;  // of so many marks, or more
};

// The groups in which the candidate has too many marks, the clearest first. If the servers are
// alike, there is any at most `risk` of the time.
std::vector<Departure> departures(const std::vector<std::vector<Toss>>& groups, double risk);

}  // namespace qualify::stats
