// How a server changes over a long run, in memory that does not grow with the run. `progress` is
// the share of the run that has passed. Its first fifth is left out, as a warm-up.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "qualify/steps/timings.hpp"

namespace qualify::steps {

struct Change {
  double early = 0;
  double late = 0;

  double ratio() const { return late / early; }
};

class LatencyTrend {
 public:
  // Requests of one `sort` take about as long as each other.
  void add(std::uint64_t number, std::size_t sort, double progress, Figures figures);

  // The median time of a request in the second fifth and in the last, as a mean over the sorts.
  // Absent if too few ended in either.
  std::optional<Change> change_ms() const;
  Timings timings() const;

 private:
  struct Sample {
    std::uint64_t number;
    std::size_t sort;
    double progress;
    Figures figures;
  };

  std::vector<Sample> samples_;  // of every request whose number the stride divides
  std::uint64_t stride_ = 1;
};

class MemoryTrend {
 public:
  void add(double progress, std::optional<std::int64_t> kib);

  // The least reading in the second fifth and in the last, so that a passing peak is no growth.
  std::optional<Change> change_mib() const;

 private:
  std::optional<std::int64_t> early_kib_;
  std::optional<std::int64_t> late_kib_;
};

}  // namespace qualify::steps
