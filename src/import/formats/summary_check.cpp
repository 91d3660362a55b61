// Works out each figure of a file's summary again, as its tool defines it.
#include <charconv>
#include <cmath>
#include <set>

#include "qualify/base/basics.hpp"
#include "qualify/import/table.hpp"

namespace qualify::formats {
namespace {

// Times since 1970 in doubles carry about this much of a short interval.
constexpr double relative_tolerance = 1e-6;
constexpr std::size_t most_described = 10;

struct Weighed {
  double value = 0;
  double tokens_after_first = 0;
};

Number linear_percentile(const std::vector<Weighed>& sorted, double percent) {
  const double position = percent * static_cast<double>(sorted.size() - 1) / 100;
  const auto below = static_cast<std::size_t>(position);
  const double low = sorted[below].value;
  const double high = sorted[std::min(below + 1, sorted.size() - 1)].value;
  return low + (high - low) * (position - static_cast<double>(below));
}

Number statistic_of(const std::vector<Weighed>& sorted, const std::string& name,
                    const std::string& rule) {
  const auto weight = [&](const Weighed& one) {
    return rule == rule::token_weighted ? one.tokens_after_first : 1;
  };
  double total = 0;
  double weights = 0;
  for (const Weighed& one : sorted) {
    total += one.value * weight(one);
    weights += weight(one);
  }
  if (name == "sum" || weights <= 0) {
    return name == "sum" ? Number(total) : std::nullopt;
  }
  if (name == "mean") {
    return total / weights;
  }
  double percent = name == "max" ? 100 : 0;
  if (name.starts_with('p')) {
    std::from_chars(name.data() + 1, name.data() + name.size(), percent);
  }
  percent = percent > 0 ? std::min(percent, 100.0) : 0;
  if (rule == rule::linear) {
    return linear_percentile(sorted, percent);
  }
  double reached = 0;
  for (const Weighed& one : sorted) {
    if (reached += weight(one); 100 * reached >= percent * weights) {
      return one.value;
    }
  }
  return sorted.back().value;
}

// The rows of one scope.
class Tally {
 public:
  explicit Tally(Number duration_ms) : duration_ms_(duration_ms) {}

  void add(const Row& row) {
    ++counts_["attempts"];
    ++counts_[row.status == status::passed ? "passes" : row.status];
    counts_["failures"] += row.has_failed() ? 1 : 0;
    std::map<std::string, double> figures = figures_of(row);
    figures.insert(row.scores.begin(), row.scores.end());
    const double tokens = figures.contains("output_tokens") ? figures["output_tokens"] : 1;
    for (const auto& [name, value] : figures) {
      values_[name].push_back({value, tokens - 1});
    }
    for (const double gap : row.gaps_ms) {
      values_["gap_ms"].push_back({gap});
    }
  }

  // Once every row has been added.
  void sort() {
    for (auto& [name, values] : values_) {
      std::ranges::stable_sort(values, {}, &Weighed::value);
    }
  }

  Number recompute(const std::string& figure, const std::string& rule) {
    // The statistic may hold a point too, as in "ttft_ms.p99.9".
    const std::size_t percentile = figure.rfind(".p");
    const std::size_t dot = percentile != std::string::npos ? percentile : figure.rfind('.');
    if (dot != std::string::npos) {
      return statistic_of(values_[figure.substr(0, dot)], figure.substr(dot + 1), rule);
    }
    if (figure == "pass_rate") {
      return quotient(counts_["passes"], counts_["attempts"]);
    }
    if (figure.starts_with("throughput_")) {
      const double amount =
          figure.ends_with("tok_s") ? *recompute("output_tokens.sum", rule) : counts_["passes"];
      return quotient(1e3 * amount, duration_ms_.value_or(0));
    }
    return counts_[figure];
  }

 private:
  static Number quotient(double amount, double whole) {
    return whole > 0 ? Number(amount / whole) : std::nullopt;
  }

  Number duration_ms_;
  std::map<std::string, double> counts_;
  std::map<std::string, std::vector<Weighed>> values_;
};

// In one pass, since there may be a scope for every row.
std::map<std::string, Tally> tallies_by_scope(const Table& table) {
  std::map<std::string, Tally> tallies;
  std::set<std::size_t> lengths;
  for (const Stated& stated : table.summary) {
    tallies.try_emplace(stated.scope, table.duration_ms);
    lengths.insert(stated.scope.size());
  }
  for (const Row& row : table.rows) {
    for (const std::size_t length : lengths) {
      const auto found = tallies.find(row.id.substr(0, length));
      if (length <= row.id.size() && found != tallies.end()) {
        found->second.add(row);
      }
    }
  }
  for (auto& [scope, tally] : tallies) {
    tally.sort();
  }
  return tallies;
}

}  // namespace

// A figure that the tool withheld contradicts nothing.
bool Check::agrees() const {
  return !stated.value || (recomputed && std::abs(*stated.value - *recomputed) <=
                                             relative_tolerance * std::abs(*recomputed));
}

std::vector<Check> check_summary(const Table& table) {
  std::map<std::string, Tally> tallies = tallies_by_scope(table);
  return mapped(table.summary, [&](const Stated& stated) {
    return Check{stated, tallies.at(stated.scope).recompute(stated.figure, stated.rule)};
  });
}

std::vector<std::string> describe_checks(const std::vector<Check>& checks) {
  std::vector<std::string> lines = {""};
  std::size_t stated = 0;
  std::size_t unverifiable = 0;
  std::size_t wrong = 0;
  for (const Check& check : checks) {
    stated += check.stated.value ? 1 : 0;
    if (check.unverifiable()) {
      ++unverifiable;
    } else if (!check.agrees() && ++wrong <= most_described) {
      const bool by_rule = contains(check.stated.figure, ".p");
      lines.push_back(fmt::format("the summary has {}{} as {:.7g}, and the rows give {:.7g}{}",
                                  check.stated.scope, check.stated.figure, *check.stated.value,
                                  *check.recomputed,
                                  by_rule ? fmt::format(" ({})", check.stated.rule) : ""));
    }
  }
  lines.front() = fmt::format("the rows confirm {} of the {} figures of the file's summary",
                              stated - unverifiable - wrong, stated);
  if (stated == 0) {
    lines.front() = "there is no summary to check the rows against";
  } else if (unverifiable > 0) {
    lines.front() += fmt::format(", and cannot give {}", unverifiable);
  }
  return lines;
}

}  // namespace qualify::formats
