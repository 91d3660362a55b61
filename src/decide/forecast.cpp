#include "qualify/decide/forecast.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <numeric>

#include "qualify/base/basics.hpp"
#include "qualify/stats/distributions.hpp"
#include "qualify/stats/ratio.hpp"
#include "qualify/stats/summary.hpp"
#include "qualify/steps/rounds.hpp"

namespace qualify::decide {
namespace {

constexpr double assumed_logits_per_second = 1e7;
// A streamed token takes about this much until its segment is large enough to be compressed.
constexpr std::uint64_t plain_bytes_per_token = 300;
constexpr std::uint64_t packed_bytes_per_token = 20;
constexpr std::uint64_t plain_segment_bytes = 1 << 20;

using Seconds = std::optional<double>;

void add(Seconds& sum, Seconds more) {
  sum = sum && more ? Seconds(*sum + *more) : std::nullopt;
}

Seconds pace_of(const Paces& paces, const std::string& profile, Seconds Pace::*part) {
  Seconds found = value_in(paces, profile).*part;
  for (const auto& [name, pace] : paces) {
    found = found ? found : pace.*part;
  }
  return found;
}

Seconds seconds_of(const steps::Workload& load, const Paces& paces, const std::string& profile) {
  const Seconds decoding = pace_of(paces, profile, &Pace::decode_tok_s);
  const Seconds prefill = pace_of(paces, profile, &Pace::prefill_tok_s);
  if (load.output_tokens == 0) {
    return load.seconds + static_cast<double>(load.logits) / assumed_logits_per_second;
  }
  if (!decoding || !prefill) {
    return std::nullopt;
  }
  return std::max(load.seconds, static_cast<double>(load.output_tokens) / *decoding +
                                    static_cast<double>(load.prompt_tokens) / *prefill);
}

std::uint64_t bytes_of(const steps::Workload& load) {
  return std::min(plain_segment_bytes, load.output_tokens * plain_bytes_per_token) +
         load.output_tokens * packed_bytes_per_token + 4 * load.prompt_tokens +
         1000 * load.attempts;
}

// 50 of "ttft_ms.p50"; 0 for any other kind of figure.
int percent_of(const std::string& metric) {
  const std::string last = metric.substr(metric.rfind('.') + 1);
  return last.size() == 3 && last[0] == 'p' && std::isdigit(last[1]) != 0
             ? std::stoi(last.substr(1))
             : 0;
}

// Whether the best possible result could pass.
bool can_pass(const campaign::Gate& gate, const steps::Workload& load) {
  if (gate.quantity() == "pass_rate") {
    return stats::pass_rate_ratio({.both = load.cases}, gate.confidence).lower >= gate.at_least;
  }
  if (const int percent = percent_of(gate.metric); percent > 0) {
    std::vector<double> values(std::min<std::uint64_t>(load.samples, 10'000));
    std::iota(values.begin(), values.end(), 1);
    return stats::percentile_ratio(values, values, percent, gate.confidence).lower.has_value();
  }
  const bool sampled = gate.metric.ends_with(".mean") || gate.metric.ends_with("_s");
  return !sampled || load.samples >= stats::fewest_for_quotient;
}

void add_starts_and_downtime(const campaign::Campaign& campaign, const Paces& paces,
                             const std::map<std::string, Seconds>& probing_seconds,
                             Forecast& result) {
  const bool has_downtime =
      campaign.restored && std::ranges::any_of(campaign.profiles, &campaign::Profile::exclusive);
  for (const campaign::Profile& profile : campaign.profiles) {
    const bool restarted = profile.needs_restoration() && has_downtime;
    if (!restarted && (profile.needs_restoration() ||
                       profile.launch == campaign::Launch::attached || !profile.serves())) {
      continue;
    }
    Seconds launch = pace_of(paces, profile.name, &Pace::start_seconds);
    if (!launch) {
      result.unknown.insert("no start has been timed yet, which a --smoke run would do");
    }
    add(launch, pace_of(paces, profile.name, &Pace::stop_seconds).value_or(0));
    add(result.seconds, launch);
    if (restarted || (has_downtime && profile.exclusive)) {
      add(result.downtime_seconds, launch);
      add(result.downtime_seconds, restarted || !probing_seconds.contains(profile.name)
                                       ? 0
                                       : probing_seconds.at(profile.name));
    }
  }
  if (campaign.max_downtime && result.downtime_seconds > *campaign.max_downtime) {
    result.warnings.emplace_back(
        "the estimated downtime is over max_downtime, so the trial may be cut short");
  }
  if (campaign.budget && result.seconds > *campaign.budget) {
    result.warnings.emplace_back(
        "the estimated time is over the budget, so the run may be inconclusive");
  }
}

void warn_of_gates(const campaign::Campaign& campaign, Forecast& result) {
  for (const campaign::Gate& gate : campaign.gates) {
    const auto found =
        std::ranges::find(result.steps, campaign.step(gate.step()), &StepForecast::step);
    if (found == result.steps.end() || found->step->goes_by_rounds ||
        gate.quantity() == steps::max_rate_metric) {
      continue;
    }
    const int percent = percent_of(gate.metric);
    if (!gate.relative_to.empty() && !can_pass(gate, found->workload)) {
      result.warnings.push_back(
          fmt::format("the gate on {} cannot pass: step {} has too few cases to bound that ratio "
                      "with {:g}% confidence",
                      gate.metric, gate.step(), 100 * gate.confidence));
    } else if (stats::is_tail(percent) &&
               found->workload.samples < stats::samples_to_support(percent)) {
      result.warnings.push_back(fmt::format(
          "the gate on {} cannot pass: it will rest on {} samples, and that percentile needs {}",
          gate.metric, found->workload.samples, stats::samples_to_support(percent)));
    }
  }
}

void warn_of_claims(const campaign::Campaign& campaign, Forecast& result) {
  const campaign::Requirements& required = campaign.required;
  const auto needs = [&](bool claimed, const char* claim, const char* what, auto establishes) {
    if (claimed && std::ranges::none_of(campaign.steps, establishes)) {
      result.warnings.push_back(fmt::format("require.{} cannot be met without {}", claim, what));
    }
  };
  const auto claim_of = [](const campaign::Step& step) {
    return step.kind->may_establish ? step.kind->may_establish(step.settings) : campaign::Claim{};
  };
  needs(required.context_tokens > 0, "context_tokens", "a context step",
        [&](const auto& step) { return claim_of(step).context_tokens > 0; });
  needs(required.vision, "vision", "a vision step",
        [&](const auto& step) { return claim_of(step).vision; });
  needs(required.combined, "combined", "a context step with image = true", [&](const auto& step) {
    return claim_of(step).vision && claim_of(step).context_tokens > 0;
  });
  needs(required.routed, "routed", "a step with routed = true", &campaign::Step::is_routed);
}

}  // namespace

Forecast forecast(const campaign::Campaign& campaign, const campaign::Inputs& inputs,
                  const Paces& paces) {
  constexpr std::uint64_t fixed_bytes = 200'000;
  Forecast result{.disk_bytes = fixed_bytes};
  std::map<std::string, Seconds> probing_seconds;
  for (const campaign::Step* step : campaign.all_steps()) {
    const steps::Workload load = steps::workload_of(*step, inputs);
    if (!step->id.starts_with('_')) {
      result.steps.push_back({step, load, stats::rate_at_least(load.cases, load.cases, 0.95)});
    }
    for (const std::string& profile : step->profiles) {
      result.most_requests += load.requests;
      result.disk_bytes += bytes_of(load);
      const Seconds seconds = seconds_of(load, paces, profile);
      if (!seconds) {
        result.unknown.insert("no server on this host answers, to be timed");
      }
      add(result.seconds, seconds);
      add(probing_seconds.try_emplace(profile, 0).first->second,
          step->is_pre_weight() ? 0 : seconds);
    }
  }
  for (const auto& [digest, bytes] : inputs) {
    result.disk_bytes += bytes.size();
  }

  add_starts_and_downtime(campaign, paces, probing_seconds, result);
  warn_of_gates(campaign, result);
  warn_of_claims(campaign, result);
  if (campaign.topology && campaign.topology->at(campaign::evaluation_role).size() != 1) {
    result.warnings.emplace_back(
        "the run will fail at once: the topology needs exactly one host with the role evaluation");
  }
  return result;
}

}  // namespace qualify::decide
