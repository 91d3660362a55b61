// One step of a baseline, which answers again what it was asked then.
#pragma once

#include <deque>
#include <map>

#include "qualify/decide/stored_run.hpp"
#include "qualify/steps/action.hpp"

namespace qualify::runner {

class Tape {
 public:
  struct Answer {
    std::size_t order = 0;  // in which they came then
    steps::Result result;
  };

  Tape(const decide::StoredRun& baseline, const std::string& step, const std::string& profile);

  // Each is given once. A request with none left is `not_sent`.
  Answer answer(const steps::Request& request);

 private:
  steps::Result silence(const steps::Request& request) const;

  std::map<std::string, std::deque<Answer>> answers_;
  // Counts of a prompt's tokens, and lists of models, which may be given any number of times.
  std::map<std::string, steps::Result> lasting_;
  std::int64_t now_us_ = 0;
};

}  // namespace qualify::runner
