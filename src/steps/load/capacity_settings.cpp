#include "capacity_settings.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace qualify::steps::capacity {

using campaign::Value;

std::size_t requests_of(const Value& settings) {
  constexpr std::int64_t default_requests = 100;
  return settings["requests"].optional_integer().value_or(default_requests);
}

bool searches(const Value& settings) {
  return settings["search"].present() && settings["search"].flag();
}

bool replays(const Value& settings) {
  return settings["replay"].present();
}

bool is_figure_of_a_round(std::string_view metric) {
  return metric.ends_with(".p50") || metric.ends_with("throughput_tok_s") ||
         metric.ends_with("goodput_req_s");
}

bool goes_by_rounds(const campaign::Campaign& campaign, const campaign::Step& step) {
  std::vector<campaign::Gate> gates = campaign.gates;
  std::erase_if(gates, [&](const campaign::Gate& gate) {
    return gate.step() != step.id || gate.quantity() == "regressions" ||
           (gate.quantity() == "pass_rate" && gate.relative_to.empty());
  });
  const Value& settings = step.settings;
  return campaign.budget && !settings["requests"].present() && !settings["rate"].present() &&
         !searches(settings) && !replays(settings) && !gates.empty() &&
         std::ranges::all_of(gates, [](const campaign::Gate& gate) {
           return gate.relative_to == campaign::incumbent_name && is_figure_of_a_round(gate.metric);
         });
}

std::vector<LoadLevel> levels_of(const Value& settings) {
  std::vector<LoadLevel> levels;
  if (searches(settings)) {
    return levels;
  }
  for (const std::int64_t concurrency : settings["concurrency"].integers()) {
    levels.push_back({fmt::format("c{}.", concurrency), static_cast<std::size_t>(concurrency)});
  }
  for (const Value& rate : settings["rate"].items()) {
    levels.push_back({fmt::format("r{}.", rate.number()), open_loop_window, rate.number()});
  }
  for (const Value& times : settings["replay"].items()) {
    levels.push_back({fmt::format("x{}.", times.number()), open_loop_window, {}, times.number()});
  }
  if (levels.empty()) {
    levels.push_back({"", 1});
  }
  if (levels.size() == 1) {
    levels.front().prefix.clear();
  }
  return levels;
}

std::int64_t token_limit(const Value& settings) {
  constexpr std::int64_t default_max_tokens = 128;
  return settings["max_tokens"].optional_integer().value_or(default_max_tokens);
}

std::map<std::string, double> goodput_limits(const Value& settings) {
  std::map<std::string, double> limits;
  for (const auto& [name, bound] : settings["goodput"].members()) {
    limits[name] = bound.number();
  }
  return limits;
}

bool checks_prefix_cache(const Value& settings) {
  return settings["diagnose"].flag() && settings["shared_prefix_tokens"].integer() > 0;
}

bool checks_batching(const Value& settings) {
  const std::vector<std::int64_t> clients = settings["concurrency"].integers();
  const bool sweeps_or_unlimited =
      clients.size() > 1 || settings["max_tokens"].optional_integer() == 0;
  return settings["diagnose"].flag() && sweeps_or_unlimited &&
         std::ranges::any_of(clients, [](std::int64_t count) { return count > 1; });
}

}  // namespace qualify::steps::capacity
