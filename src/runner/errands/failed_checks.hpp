// The part of a campaign that refused a candidate, for a bisection to repeat.
#pragma once

#include <set>

#include "qualify/decide/grades.hpp"
#include "qualify/stats/culprits.hpp"

namespace qualify::runner {

class FailedChecks {
 public:
  // Throws InputError unless the candidate was refused for something that it did.
  FailedChecks(const decide::StoredRun& run, const decide::Decision& refusal,
               std::string candidate);

  // Leaves only those steps, checks and gates in the run's campaign. Gives their names.
  std::vector<std::string> cut_down(Json& document) const;

  // The reason in a variant's decision that is the same failure. Null if it has none.
  const decide::Finding* repeated_in(const decide::Decision& variant) const;
  stats::Trial result_of(const decide::Decision& variant) const;

 private:
  bool is_needed(const campaign::Step& step) const;
  std::vector<std::string> failed_checks_in(const campaign::Step& step) const;

  const decide::StoredRun& run_;
  const decide::Decision& refusal_;
  std::string candidate_;
  decide::Grades grades_;
  std::set<std::string> steps_;  // as the reasons name them, so with "" and "memory"
  std::string breakdown_;        // the cause of a failed start or a crash
};

}  // namespace qualify::runner
