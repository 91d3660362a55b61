#include "load_cell.hpp"

#include <numeric>
#include <utility>

#include "qualify/base/basics.hpp"
#include "qualify/stats/summary.hpp"

namespace qualify::steps {
namespace {

// Lag under both of these cannot move a figure by more than ordinary noise does.
constexpr double harmless_lag_ms = 2;
constexpr double harmless_lag_share = 0.05;

double sum_of(const std::map<std::uint64_t, double>& amounts) {
  return std::accumulate(amounts.begin(), amounts.end(), 0.0,
                         [](double sum, const auto& entry) { return sum + entry.second; });
}

}  // namespace

LoadCell::LoadCell(LoadLevel level, std::map<std::string, double> limits)
    : level_(std::move(level)), limits_(std::move(limits)) {}

bool LoadCell::within_limits(const Figures& figures) const {
  return std::ranges::all_of(limits_, [&](const auto& limit) {
    const auto& [name, bound] = limit;
    const double* found = find_in(figures, name);
    return found != nullptr && (name.ends_with("_ms") ? *found <= bound : *found >= bound);
  });
}

void LoadCell::add(std::uint64_t case_number, const Answer& answer, Attempt& attempt) {
  // Sent again, it did not meet the load that the others did.
  if (answer.waited_us > 0 && attempt.passed()) {
    ++rate_limited_;
    round_waits_us_.push_back(answer.waited_us);
    return;
  }
  const protocol::Exchange& exchange = answer.exchange;
  const std::int64_t lag_us = level_.is_open() ? exchange.lag_us() : 0;
  round_sends_us_.push_back(exchange.sent_us - lag_us);
  round_ends_us_.push_back(exchange.sent_us + exchange.elapsed_us);
  seconds_[case_number] = static_cast<double>(exchange.elapsed_us + lag_us) / 1e6;
  good_[case_number] = 0;
  if (level_.is_open()) {
    lags_ms_.push_back(static_cast<double>(lag_us) / 1e3);
  }
  if (!attempt.passed()) {
    any_failed_ = true;
    return;
  }
  Figures figures = figures_of(answer.reply, lag_us);
  timings_.add(case_number, figures);
  sizes_.add(case_number, answer.reply);
  attempt.facts.insert(figures.begin(), figures.end());
  good_[case_number] = within_limits(figures) ? 1 : 0;
  tokens_[case_number] = figures["output_tokens"];
}

void LoadCell::end_round() {
  const std::vector<std::int64_t> waits_us = std::exchange(round_waits_us_, {});
  if (round_sends_us_.empty()) {
    return;
  }
  std::ranges::sort(round_sends_us_);
  std::ranges::sort(round_ends_us_);
  const std::int64_t round_us = round_ends_us_.back() - round_sends_us_.front();
  wall_us_ += round_us;
  for (const std::int64_t wait_us : waits_us) {
    waited_us_ += std::min(wait_us, round_us);
  }
  // In a closed loop each send is due when an earlier request ends.
  for (std::size_t send = level_.concurrency;
       !level_.is_open() && waits_us.empty() && send < round_sends_us_.size(); ++send) {
    const std::int64_t due_us = round_ends_us_[send - level_.concurrency];
    lags_ms_.push_back(static_cast<double>(round_sends_us_[send] - due_us) / 1e3);
  }
  round_sends_us_.clear();
  round_ends_us_.clear();
}

// Each request is charged a part of the wall time in proportion to its own duration.
Measure LoadCell::rate_of(const std::map<std::uint64_t, double>& amounts) const {
  const double wall = static_cast<double>(wall_us_) / 1e6;
  const double busy = sum_of(seconds_);
  if (amounts.empty() || wall <= 0 || busy <= 0) {
    return {};
  }
  Samples shares;
  for (const auto& [case_number, amount] : amounts) {
    shares[case_number] = {amount, seconds_.at(case_number) * wall / busy};
  }
  return {sum_of(amounts) / wall, std::make_shared<const Samples>(std::move(shares))};
}

// Lag lengthens an open loop's latencies. In a closed loop it only leaves the server short of work.
void LoadCell::doubt_if_lagging(Outcome& outcome) const {
  const double lag = stats::percentile(lags_ms_, 90).value_or(0);
  const auto scale =
      stats::percentile(timings_.values(level_.is_open() ? "ttfo_ms" : "e2e_ms"), 50);
  if (!scale || lag <= std::max(harmless_lag_ms, harmless_lag_share * *scale)) {
    return;
  }
  const std::string doubt = fmt::format(
      "the client sent a tenth of its requests {:.1f} ms or more late, which could change the "
      "result",
      lag);
  outcome.notes.push_back(doubt);
  for (const campaign::MetricKind& metric : metrics(level_.prefix, !limits_.empty())) {
    if (!contains(metric.name, "_token") && !metric.name.ends_with("lag_ms")) {
      outcome.measures[metric.name].doubt = doubt;
    }
  }
}

// A server that turns many requests away serves the rest under less load than the step states. A
// client that waits leaves it short of work, which shows in the rates alone.
void LoadCell::doubt_if_rate_limited(Outcome& outcome) const {
  constexpr std::size_t one_in = 20;
  const bool many = rate_limited_ > std::max<std::size_t>(1, seconds_.size() / one_in);
  const bool idled =
      !level_.is_open() && static_cast<std::size_t>(waited_us_) * one_in >
                               static_cast<std::size_t>(wall_us_) * level_.concurrency;
  for (const campaign::MetricKind& metric : metrics(level_.prefix, !limits_.empty())) {
    const bool is_rate = contains(metric.name, "throughput") || contains(metric.name, "goodput");
    if (many ? !contains(metric.name, "_tokens.") : idled && is_rate) {
      outcome.measures[metric.name].doubt =
          fmt::format("{} {}, which could change the result", rate_limit_doubt,
                      plural(rate_limited_, "request"));
    }
  }
}

double LoadCell::good_share() const {
  return sum_of(good_) /
         static_cast<double>(std::max<std::size_t>(good_.size() + rate_limited_, 1));
}

void LoadCell::report(Outcome& outcome) const {
  timings_.report(level_.prefix, figure_names(), outcome);
  sizes_.report(level_.prefix, outcome);
  outcome.measures[level_.prefix + "throughput_tok_s"] = any_failed_ ? Measure{} : rate_of(tokens_);
  outcome.measures[level_.prefix + "client_lag_ms"] = {stats::percentile(lags_ms_, 90)};
  if (!limits_.empty()) {
    outcome.measures[level_.prefix + "goodput_req_s"] = rate_of(good_);
  }
  doubt_if_lagging(outcome);
  doubt_if_rate_limited(outcome);
}

std::vector<campaign::MetricKind> LoadCell::metrics(const std::string& prefix, bool has_limits) {
  std::vector<campaign::MetricKind> all = timing_metrics(prefix, figure_names());
  append(all, TokenSizes::metrics(prefix));
  all.push_back({prefix + "throughput_tok_s"});
  all.push_back({prefix + "client_lag_ms"});
  if (has_limits) {
    all.push_back({.name = prefix + "goodput_req_s", .limit_key = "goodput"});
  }
  return all;
}

}  // namespace qualify::steps
