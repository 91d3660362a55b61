// How often the traffic step refuses, in simulation. Usage: traffic_power [RUNS]
#include <fmt/core.h>

#include <cmath>
#include <random>
#include <string>

#include "grading/departing_groups.hpp"

namespace {

using qualify::steps::MarkedRequest;
using qualify::steps::ReplyTraits;

struct World {
  const char* name;
  std::size_t requests;
  double incumbents_bad_arguments;
  double candidates_bad_arguments;
  double other_faults;  // of each kind, on both sides
};

// At temperature 0.8 every answer has its own length, ending, tool and time.
ReplyTraits answer(double bad_arguments, double other_faults, std::mt19937& random) {
  const auto happens = [&](double chance) { return std::bernoulli_distribution(chance)(random); };
  std::lognormal_distribution spread(0.0, 0.5);
  ReplyTraits traits{.calls = happens(0.7) ? "one" : "other",
                     .bytes = static_cast<std::size_t>(400 * spread(random)),
                     .prompt_tokens = 100};
  traits.milliseconds = static_cast<double>(traits.bytes) * spread(random);
  traits.marks.emplace("finish_reason", happens(0.2) ? "length" : "stop");
  traits.marks.emplace("tools", happens(0.1) ? "none" : "some");
  if (happens(bad_arguments)) {
    traits.marks.emplace("arguments", "");
  }
  for (const char* property : {"errors", "json", "empty", "loops", "script"}) {
    if (happens(other_faults)) {
      traits.marks.emplace(property, "");
    }
  }
  return traits;
}

bool is_refused(const World& world, unsigned seed) {
  using namespace qualify::steps;
  constexpr std::size_t batch = 32;
  std::mt19937 random(seed);
  std::vector<MarkedRequest> requests;
  while (requests.size() < world.requests) {
    const ReplyTraits first = answer(world.incumbents_bad_arguments, world.other_faults, random);
    const ReplyTraits second = answer(world.incumbents_bad_arguments, world.other_faults, random);
    const ReplyTraits ours = answer(world.candidates_bad_arguments, world.other_faults, random);
    const auto shape = static_cast<RequestShape>(1 + 2 * (random() % 32));
    requests.push_back({shape, mark_answers({&first, &second, &ours}, {})});
    if (requests.size() % batch == 0 &&
        !find_differences(requests, risk_of_an_early_look).empty()) {
      return true;
    }
  }
  return !find_differences(requests, traffic_risk).empty();
}

}  // namespace

int main(int count, char** arguments) {
  const int runs = count > 1 ? std::stoi(arguments[1]) : 1000;
  for (const World& world : {World{"valid arguments fall from 100% to 95%", 300, 0, 0.05, 0},
                             World{"an equal candidate", 500, 0, 0, 0},
                             World{"an equal one, with 5% of each fault", 500, 0.05, 0.05, 0.05}}) {
    int refused = 0;
    for (int seed = 0; seed < runs; ++seed) {
      refused += is_refused(world, seed) ? 1 : 0;
    }
    fmt::print("{}: {} of {} runs of {} requests refused\n", world.name, refused, runs,
               world.requests);
  }
}
