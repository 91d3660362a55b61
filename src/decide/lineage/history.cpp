#include <algorithm>
#include <tuple>

#include "qualify/base/json_fields.hpp"
#include "qualify/decide/decide.hpp"
#include "qualify/decide/decision.hpp"
#include "qualify/decide/history.hpp"
#include "qualify/stats/summary.hpp"

namespace qualify::decide {

QUALIFY_JSON_FIELDS(CheckRecord, variant, name, relative_to, at_least, at_most, status, found)
QUALIFY_JSON_FIELDS(RunRecord, campaign, folder, run, incumbent, checks, metrics, stamp)

namespace {

campaign::EarlierRun as_earlier_run(const StoredRun& run, const Decision& decision) {
  std::vector<campaign::CandidateResult> judged = mapped(decision.variants, &Decision::judged);
  return {.nonce = run.plan.run.nonce,
          .created = run.plan.run.created,
          .seal = run.bundle.seal_sha256().value_or(""),
          .verdict = std::string(decision.verdict()),
          .smoke = run.plan.run.smoke,
          .terms = run.plan.run.terms,
          .reruns = run.plan.campaign.reruns,
          .judged = judged.empty() ? std::vector{decision.judged} : judged};
}

Status status_of_step(const Decision& decision, const StepResult& result) {
  Status status = result.complete ? Status::passed : Status::not_run;
  for (const Finding& finding : decision.reasons) {
    if (finding.step == result.step && counts_against_candidate(finding, decision)) {
      return Status::failed;
    }
    if (finding.step == result.step && result.complete) {
      status = Status::inconclusive;
    }
  }
  return status;
}

void add_candidate(const Decision& decision, RunRecord& record) {
  const std::string& variant = decision.variant;
  std::map<std::string, double>& values = record.metrics[variant];
  for (const auto& [name, value] : value_in(decision.metrics, campaign::candidate_name)) {
    if (value) {
      values[name] = *value;
    }
  }
  for (const StepResult& result : decision.steps) {
    if (result.profile == campaign::candidate_name) {
      const auto rate = values.find(result.step + ".pass_rate");
      record.checks.push_back(
          {.variant = variant,
           .name = result.step,
           .status = std::string(name_of(status_of_step(decision, result))),
           .found = rate == values.end() ? std::nullopt : std::optional(rate->second)});
    }
  }
  for (const GateResult& result : decision.gates) {
    const campaign::Gate& gate = result.gate;
    record.checks.push_back({variant, gate.metric, gate.relative_to, gate.at_least, gate.at_most,
                             std::string(name_of(result.status)),
                             gate.relative_to.empty() ? result.value : result.ratio});
  }
}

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

RunRecord record_of(const StoredRun& run, const Decision& decision) {
  RunRecord record{.campaign = decision.campaign, .run = as_earlier_run(run, decision)};
  for (const char* moment : {bundle::moment::before, bundle::moment::after}) {
    if (const bundle::Identity* seen = run.timeline.identity(campaign::incumbent_name, moment)) {
      record.incumbent.push_back(seen->digest);
    }
  }
  if (decision.variants.empty()) {
    add_candidate(decision, record);
  }
  for (const Decision& variant : decision.variants) {
    add_candidate(variant, record);
  }
  return record;
}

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
