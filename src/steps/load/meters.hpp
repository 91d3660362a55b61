// Samples in rounds for as long as a gate is open and there is time. In a round each profile takes
// one sample, however many requests that is.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "qualify/steps/rounds.hpp"
#include "qualify/steps/session.hpp"
#include "qualify/steps/timings.hpp"

namespace qualify::steps {

inline constexpr std::uint64_t usual_rounds = 12;

// Gives several figures from one set of requests. It runs only while one of them is wanted.
struct Meter {
  std::string name;
  std::vector<std::string> metrics;
  std::function<Task<Figures>(std::uint64_t round)> take;  // by metric; none if the round failed
};

// `warm_up` runs after each new launch of the server. Gives the median and samples of each metric.
Task<std::map<std::string, Measure>> run_rounds(Session& session, std::vector<Meter> meters,
                                                std::function<Task<>()> warm_up);

}  // namespace qualify::steps
