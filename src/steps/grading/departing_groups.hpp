// Finds the group of requests on which the candidate departs from the incumbent, if there is one.
#pragma once

#include <string>
#include <vector>

#include "logs/request_shape.hpp"
#include "reply_marks.hpp"

namespace qualify::steps {

struct MarkedRequest {
  RequestShape shape = 0;
  Markings markings;
};

struct TrafficDifference {
  std::string property;
  std::string words;                  // which quote nothing
  std::vector<std::size_t> examples;  // the requests on which only the candidate is marked
};

// Of a false alarm in a step, over all its properties and groups. Each look before the last takes
// a hundredth of that, and a step has few enough of them to stay under 1% in all.
inline constexpr double traffic_risk = 0.007;
inline constexpr double risk_of_an_early_look = traffic_risk / 100;
inline constexpr std::size_t most_early_looks = 20;

// At most one for each property, in the order of traffic_properties().
std::vector<TrafficDifference> find_differences(const std::vector<MarkedRequest>& requests,
                                                double risk);

// "the 41 requests with tools and a stream": the fewest traits that pick out the requests which
// have all that the examples have in common.
std::string group_words(const std::vector<MarkedRequest>& requests,
                        const std::vector<std::size_t>& examples);

}  // namespace qualify::steps
