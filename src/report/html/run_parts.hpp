// The parts of a run's page. Each gives nothing where the run has nothing to show.
#pragma once

#include <cstdint>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "qualify/decide/decision.hpp"
#include "qualify/decide/stored_run.hpp"
#include "qualify/report/page.hpp"
#include "qualify/steps/outcome.hpp"

namespace qualify::report::html {

Tone tone_of(decide::Status status);
// A profile is drawn alike in every chart.
std::size_t look_of(const campaign::Campaign& campaign, const std::string& profile);

Html gate_figures(const std::vector<decide::GateResult>& gates);

using OutcomesByProfile = std::map<std::string, steps::Outcome>;
Html distribution_charts(const campaign::Campaign& campaign, const OutcomesByProfile& outcomes);
Html sweep_charts(const campaign::Campaign& campaign, const OutcomesByProfile& outcomes);

Html memory_charts(const decide::StoredRun& run);
Html identity_tables(const decide::StoredRun& run);

// Passes by the length of the prompt and the place of the deciding fact in it.

class ContextGrid {
 public:
  // An attempt that has no `length` and `position` is passed over.
  void add(const steps::Attempt& attempt);
  Html figure(const std::string& profile) const;

 private:
  struct Cell {
    std::size_t attempts = 0;
    std::size_t passes = 0;
  };

  Html cell_at(std::int64_t position, std::int64_t length) const;

  std::map<std::int64_t, std::map<std::int64_t, Cell>> cells_;  // by position, then length
  std::set<std::int64_t> lengths_;
};

// The failed attempts of a run. All are counted, and so many are listed as a page can bear.

class FailureList {
 public:
  // The failed attempts of one step on one profile must come together.
  void add(const std::string& step, const std::string& profile, const steps::Attempt& attempt,
           bool may_quote);
  Html markup() const;

 private:
  struct Cause {
    std::size_t count = 0;
    std::vector<Html> items;
  };
  struct Group {
    std::string step;
    std::string profile;
    std::map<std::string, Cause> causes;
  };

  std::size_t share_of_each_cause() const;

  std::vector<Group> groups_;
};

}  // namespace qualify::report::html
