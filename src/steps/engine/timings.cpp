#include "qualify/steps/timings.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <numeric>

#include "qualify/stats/summary.hpp"

namespace qualify::steps {
namespace {

// 0 stands for the mean, as in Measure.
constexpr std::array reported_percents = {0, 50, 90, 99};

std::string statistic_name(const std::string& prefix, const std::string& name, int percent) {
  return percent == 0 ? prefix + name + ".mean" : fmt::format("{}{}.p{}", prefix, name, percent);
}

double milliseconds(std::int64_t microseconds) {
  return static_cast<double>(microseconds) / 1e3;
}

double per_second(std::int64_t tokens, std::int64_t microseconds) {
  return static_cast<double>(tokens) * 1e6 / static_cast<double>(microseconds);
}

// Some services count reasoning that they do not send.
double shown_tokens(const protocol::ChatReply& reply) {
  const std::int64_t all = reply.usage->completion_tokens;
  const std::int64_t hidden =
      reply.reasoning.empty() ? reply.usage->reasoning_tokens.value_or(0) : 0;
  return static_cast<double>(hidden < all ? all - hidden : all);
}

Measure quotient_of(const Samples& samples) {
  stats::Share sum{0, 0};
  for (const auto& [case_number, share] : samples) {
    sum = {sum.amount + share.amount, sum.weight + share.weight};
  }
  return {sum.weight > 0 ? std::optional(sum.amount / sum.weight) : std::nullopt,
          std::make_shared<const Samples>(samples)};
}

}  // namespace

const std::vector<std::string>& figure_names() {
  static const std::vector<std::string> names = {
      "ttfo_ms",      "ttft_ms",       "e2e_ms",        "itl_ms",        "stall_ms",
      "decode_tok_s", "prefill_tok_s", "prompt_tokens", "output_tokens", "cached_tokens"};
  return names;
}

Figures figures_of(const protocol::ChatReply& reply, std::int64_t lag_us) {
  const protocol::Timing& timing = reply.timing;
  Figures figures = {{"e2e_ms", milliseconds(timing.e2e_us + lag_us)}};
  if (timing.ttfo_us) {
    figures["ttfo_ms"] = milliseconds(*timing.ttfo_us + lag_us);
  }
  if (timing.ttft_us) {
    figures["ttft_ms"] = milliseconds(*timing.ttft_us + lag_us);
  }
  // Output that came in one burst, as from a buffering proxy, says nothing of the decode speed.
  const std::int64_t spread_us = std::reduce(timing.gaps_us.begin(), timing.gaps_us.end());
  if (spread_us > 0) {
    figures["itl_ms"] = milliseconds(spread_us) / static_cast<double>(timing.gaps_us.size());
    figures["stall_ms"] = milliseconds(std::ranges::max(timing.gaps_us));
  }
  if (!reply.usage) {
    return figures;
  }
  const protocol::Usage& usage = *reply.usage;
  figures["prompt_tokens"] = static_cast<double>(usage.prompt_tokens);
  figures["output_tokens"] = static_cast<double>(usage.completion_tokens);
  if (usage.cached_tokens) {
    figures["cached_tokens"] = static_cast<double>(*usage.cached_tokens);
  }
  if (timing.ttfo_us > 0) {
    figures["prefill_tok_s"] = per_second(usage.prompt_tokens, *timing.ttfo_us);
  }
  if (timing.ttfo_us && spread_us > 0 && usage.completion_tokens > 1) {
    figures["decode_tok_s"] =
        per_second(usage.completion_tokens - 1, timing.e2e_us - *timing.ttfo_us);
  }
  return figures;
}

void Timings::add(std::uint64_t case_number, const Figures& figures) {
  for (const auto& [name, value] : figures) {
    std::shared_ptr<Samples>& samples = samples_[name];
    if (!samples) {
      samples = std::make_shared<Samples>();
    }
    samples->insert_or_assign(samples->end(), case_number, stats::Share{value});
  }
}

std::vector<double> Timings::values(const std::string& name) const {
  std::vector<double> amounts;
  if (const auto found = samples_.find(name); found != samples_.end()) {
    for (const auto& [case_number, share] : *found->second) {
      amounts.push_back(share.amount);
    }
  }
  return amounts;
}

void Timings::report(const std::string& prefix, const std::vector<std::string>& names,
                     Outcome& outcome) const {
  for (const std::string& name : names) {
    const std::vector<double> amounts = values(name);
    const auto samples = amounts.empty() ? std::make_shared<Samples>() : samples_.at(name);
    for (const int percent : reported_percents) {
      outcome.measures[statistic_name(prefix, name, percent)] = {
          percent == 0 ? stats::mean(amounts) : stats::percentile(amounts, percent), samples,
          percent};
    }
  }
}

std::vector<campaign::MetricKind> timing_metrics(const std::string& prefix,
                                                 const std::vector<std::string>& names) {
  std::vector<campaign::MetricKind> metrics;
  for (const std::string& name : names) {
    for (const int percent : reported_percents) {
      metrics.push_back({statistic_name(prefix, name, percent)});
    }
  }
  return metrics;
}

void TokenSizes::add(std::uint64_t case_number, const protocol::ChatReply& reply) {
  if (!reply.usage) {
    return;
  }
  const double tokens = shown_tokens(reply);
  const auto count = [&](Samples& samples, double amount) {
    stats::Share& sum = samples.try_emplace(case_number, stats::Share{0, 0}).first->second;
    sum = {sum.amount + amount, sum.weight + tokens};
  };
  count(bytes_, static_cast<double>(reply.output_bytes()));
  if (const std::size_t gaps = reply.timing.gaps_us.size(); gaps > 0) {
    count(chunks_, static_cast<double>(gaps + 1));
  }
}

void TokenSizes::report(const std::string& prefix, Outcome& outcome) const {
  outcome.measures[prefix + bytes_per_token] = quotient_of(bytes_);
  outcome.measures[prefix + chunks_per_token] = quotient_of(chunks_);
}

std::vector<campaign::MetricKind> TokenSizes::metrics(const std::string& prefix) {
  return {{prefix + bytes_per_token}, {prefix + chunks_per_token}};
}

}  // namespace qualify::steps
