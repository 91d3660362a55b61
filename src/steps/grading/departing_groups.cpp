#include "departing_groups.hpp"

#include <array>

#include "qualify/base/basics.hpp"
#include "qualify/stats/departures.hpp"

namespace qualify::steps {
namespace {

using Mark = Markings::key_type;

// All requests, those with any one or two traits, and those with all the traits of any shape.
std::set<RequestShape> groups_of(const std::vector<MarkedRequest>& requests) {
  std::set<RequestShape> groups = {0};
  for (const MarkedRequest& request : requests) {
    const std::vector<RequestShape> traits = traits_in(request.shape);
    groups.insert(request.shape);
    for (const RequestShape one : traits) {
      for (const RequestShape other : traits) {
        groups.insert(one | other);
      }
    }
  }
  return groups;
}

std::optional<stats::Toss> toss_of(const Marking& marking) {
  const auto marks = static_cast<double>(std::ranges::count(marking.marked, true));
  const double chance =
      marking.is_a_sign ? 0.5 : marks / static_cast<double>(marking.marked.size());
  return chance > 0 && chance < 1 ? std::optional(stats::Toss{chance, marking.marked.back()})
                                  : std::nullopt;
}

std::size_t count_with(const std::vector<MarkedRequest>& requests, RequestShape traits) {
  return std::ranges::count_if(
      requests, [&](const MarkedRequest& one) { return has_all(one.shape, traits); });
}

RequestShape fewest_traits(const std::vector<MarkedRequest>& requests, RequestShape traits) {
  const std::size_t count = count_with(requests, traits);
  std::vector<RequestShape> each = traits_in(traits);
  std::ranges::reverse(each);  // the later ones say less
  for (const RequestShape trait : each) {
    traits &= count_with(requests, traits & ~trait) == count ? ~trait : traits;
  }
  return traits;
}

std::string requests_with(const std::vector<MarkedRequest>& requests, RequestShape traits) {
  return fmt::format("the {}{}{}", plural(count_with(requests, traits), "request"),
                     traits == 0 ? "" : " with ", shape_words(traits));
}

RequestShape in_common(const std::vector<MarkedRequest>& requests,
                       const std::vector<std::size_t>& examples) {
  RequestShape traits = ~RequestShape{0};
  for (const std::size_t index : examples) {
    traits &= requests[index].shape;
  }
  return traits;
}

struct Hypothesis {
  const Mark* mark;
  std::vector<std::size_t> members;  // the requests whose answers are not all alike in it
};

TrafficDifference describe(const std::vector<MarkedRequest>& requests, const Hypothesis& found) {
  const Mark& mark = *found.mark;
  TrafficDifference difference{mark.first};
  std::vector<std::size_t> marked;
  for (const std::size_t index : found.members) {
    const std::vector<bool>& marks = requests[index].markings.at(mark).marked;
    if (marks.back()) {
      marked.push_back(index);
    }
    if (marks.back() && !marks.front()) {
      difference.examples.push_back(index);
    }
  }
  difference.examples = difference.examples.empty() ? marked : difference.examples;
  const RequestShape traits = fewest_traits(requests, in_common(requests, marked));
  std::array<std::size_t, 3> counts{};  // of the incumbent's two answers, and the candidate's
  bool is_a_sign = false;
  bool was_repeated = false;
  for (const MarkedRequest& request : requests) {
    const Marking* marking = find_in(request.markings, mark);
    if (marking != nullptr && has_all(request.shape, traits)) {
      is_a_sign = marking->is_a_sign;
      was_repeated = was_repeated || marking->marked.size() > 2;
      for (std::size_t at = 0; at < marking->marked.size(); ++at) {
        counts.at(at + 1 == marking->marked.size() ? 2 : at) += marking->marked[at] ? 1 : 0;
      }
    }
  }
  difference.words = fmt::format("on {}, {} of the candidate's replies {}",
                                 requests_with(requests, traits), counts[2], mark.second);
  if (was_repeated) {
    difference.words +=
        fmt::format(", against {} and {} in the incumbent's two turns", counts[0], counts[1]);
  } else if (!is_a_sign) {
    difference.words += fmt::format(", against {} of the incumbent's", counts[0]);
  }
  return difference;
}

}  // namespace

std::vector<TrafficDifference> find_differences(const std::vector<MarkedRequest>& requests,
                                                double risk) {
  std::map<Mark, std::map<std::size_t, stats::Toss>> tosses;
  for (std::size_t index = 0; index < requests.size(); ++index) {
    for (const auto& [mark, marking] : requests[index].markings) {
      if (const std::optional<stats::Toss> toss = toss_of(marking)) {
        tosses[mark][index] = *toss;
      }
    }
  }
  const std::set<RequestShape> groups = groups_of(requests);
  std::map<std::string, std::vector<Hypothesis>> by_property;
  for (const auto& [mark, all] : tosses) {
    // Groups that come to the same requests are one test.
    std::set<std::vector<std::size_t>> seen = {{}};
    for (const RequestShape group : groups) {
      std::vector<std::size_t> members = keys_in(all);
      std::erase_if(members, [&](std::size_t at) { return !has_all(requests[at].shape, group); });
      if (seen.insert(members).second) {
        by_property[mark.first].push_back({&mark, std::move(members)});
      }
    }
  }
  std::vector<TrafficDifference> differences;
  for (const std::string& property : traffic_properties()) {
    const std::vector<Hypothesis>& tests = by_property[property];
    const auto tosses_in = [&](const Hypothesis& test) {
      return mapped(test.members, [&](std::size_t at) { return tosses.at(*test.mark).at(at); });
    };
    const auto found = stats::departures(mapped(tests, tosses_in),
                                         risk / static_cast<double>(traffic_properties().size()));
    if (!found.empty()) {
      differences.push_back(describe(requests, tests[found.front().group]));
    }
  }
  return differences;
}

std::string group_words(const std::vector<MarkedRequest>& requests,
                        const std::vector<std::size_t>& examples) {
  return requests_with(requests, fewest_traits(requests, in_common(requests, examples)));
}

}  // namespace qualify::steps
