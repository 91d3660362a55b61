// The runs in a store, for a terminal, a pull request or a script.
#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "qualify/decide/history.hpp"

namespace qualify::report {

struct HistoryView {
  std::string store;
  std::vector<decide::CampaignHistory> campaigns;
  std::string absence;  // why there are none
  // These two shorten the forms for people. The JSON holds everything.
  std::size_t last = 0;              // how many runs to list and draw
  std::vector<std::string> metrics;  // to draw; by default, the headline ones
};

std::string history_text(const HistoryView& view);
std::string history_markdown(const HistoryView& view);
std::string history_json(const HistoryView& view);

// "do_not_promote; gate_failed in speed".
std::string result_of_run(const campaign::EarlierRun& run);

}  // namespace qualify::report
