#include <algorithm>
#include <tuple>

#include "qualify/decide/history.hpp"
#include "qualify/stats/summary.hpp"

namespace qualify::decide {
namespace {

// A gate whose limits have changed is another gate.
using TrendKey =
    std::tuple<std::string, std::string, std::string, std::optional<double>, std::optional<double>>;

class TrendList {
 public:
  void add(std::size_t run, const CheckRecord& check) {
    const auto [place, is_new] = places_.emplace(
        TrendKey(check.variant, check.name, check.relative_to, check.at_least, check.at_most),
        trends_.size());
    Trend& trend = is_new ? trends_.emplace_back() : trends_[place->second];
    trend.check = check;
    trend.points.push_back({run, check.found, check.status});
  }

  std::vector<Trend> finish() {
    for (Trend& trend : trends_) {
      find_change(trend);
      find_spell(trend);
    }
    return std::move(trends_);
  }

 private:
  static void find_change(Trend& trend) {
    std::vector<double> before;
    for (std::size_t index = 0; index + 1 < trend.points.size(); ++index) {
      if (const auto value = trend.points[index].value) {
        before.push_back(*value);
      }
    }
    const std::optional<double> median = stats::percentile(std::move(before), 50);
    if (const auto latest = trend.points.back().value; latest && median > 0) {
      trend.change = *latest / *median - 1;
    }
  }

  static void find_spell(Trend& trend) {
    for (const Point& point : trend.points) {
      if (point.status == name_of(Status::passed)) {
        trend.failing_since.reset();
        trend.last_passed = point.run;
      } else if (point.status == name_of(Status::failed) && !trend.failing_since) {
        trend.failing_since = point.run;
      }
    }
    if (!trend.failing_since) {
      trend.last_passed.reset();
    }
  }

  std::vector<Trend> trends_;
  std::map<TrendKey, std::size_t> places_;
};

void find_trends(CampaignHistory& history) {
  TrendList checks;
  TrendList metrics;
  for (std::size_t index = 0; index < history.runs.size(); ++index) {
    const RunRecord& record = history.runs[index];
    if (record.run.smoke) {
      continue;
    }
    for (const CheckRecord& check : record.checks) {
      checks.add(index, check);
    }
    for (const auto& [variant, values] : record.metrics) {
      for (const auto& [name, value] : values) {
        metrics.add(index, {.variant = variant, .name = name, .found = value});
      }
    }
  }
  history.checks = checks.finish();
  history.metrics = metrics.finish();
}

bool share_none(const std::vector<std::string>& some, const std::vector<std::string>& others) {
  return !some.empty() && !others.empty() && std::ranges::find_first_of(some, others) == some.end();
}

}  // namespace

std::vector<CampaignHistory> histories_of(std::vector<RunRecord> runs) {
  std::map<std::string, CampaignHistory> by_name;
  for (RunRecord& record : runs) {
    by_name[record.campaign].runs.push_back(std::move(record));
  }
  std::vector<CampaignHistory> histories;
  for (auto& [name, history] : by_name) {
    history.name = name;
    find_trends(history);
    histories.push_back(std::move(history));
  }
  return histories;
}

std::vector<std::string> changed_between(const RunRecord& earlier, const RunRecord& later,
                                         const std::string& variant) {
  const auto judged_in = [&](const RunRecord& record) {
    const auto found =
        std::ranges::find(record.run.judged, variant, &campaign::CandidateResult::variant);
    return found == record.run.judged.end() ? campaign::CandidateResult{} : *found;
  };
  const campaign::CandidateResult before = judged_in(earlier);
  const campaign::CandidateResult after = judged_in(later);
  std::vector<std::string> changed;
  if (share_none(before.server, after.server) || share_none(before.kernels, after.kernels)) {
    changed.emplace_back("the candidate");
  }
  if (share_none(earlier.incumbent, later.incumbent)) {
    changed.emplace_back("the incumbent");
  }
  if (earlier.run.terms != later.run.terms) {
    changed.emplace_back("the campaign");
  }
  return changed;
}

}  // namespace qualify::decide
