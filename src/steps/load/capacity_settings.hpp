// What the keys of a capacity step amount to, where that takes more than reading one.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "load_cell.hpp"
#include "qualify/steps/session.hpp"

namespace qualify::steps::capacity {

// An open loop's requests are handed to the client ahead of their time, this many at most.
inline constexpr std::size_t open_loop_window = 4096;

std::size_t requests_of(const campaign::Value& settings);  // at each level
bool searches(const campaign::Value& settings);
bool replays(const campaign::Value& settings);
bool is_figure_of_a_round(std::string_view metric);
// Without `requests`, under a budget, and where each gate on a time can be decided by rounds.
bool goes_by_rounds(const campaign::Campaign& campaign, const campaign::Step& step);

std::vector<LoadLevel> levels_of(const campaign::Value& settings);
// Of free text. 0 is no limit.
std::int64_t token_limit(const campaign::Value& settings);
std::map<std::string, double> goodput_limits(const campaign::Value& settings);

bool checks_prefix_cache(const campaign::Value& settings);
bool checks_batching(const campaign::Value& settings);

// The script of a capacity step: a warm-up, each level of load, and the checks of load_checks.hpp.

Task<> script(Session& session);

}  // namespace qualify::steps::capacity
