// Finding which of a refused candidate's settings did the harm.
#pragma once

#include "qualify/decide/stored_run.hpp"
#include "qualify/runner/run.hpp"

namespace qualify::runner {

// Every setting in these is as it would be typed.

struct Cause {
  std::vector<std::string> settings;
  std::vector<std::string> needed_to_start;  // those of them without which the others do not
  std::string failure;
};

struct Launched {
  std::string variant;
  std::vector<std::string> settings;
  std::string result;  // "fails", "passes", "does_not_start" or "unclear"
};

struct Bisection {
  RunResult run;
  std::vector<std::string> settings;
  std::vector<std::string> checks;
  std::vector<Launched> launches;
  bool finished = false;
  std::vector<Cause> causes;
  std::vector<std::string> harmless;  // the others, if together they were seen to pass
};

// `refusal` is the decision on that candidate. Throws InputError, with nothing started, if there is
// nothing to bisect.
Bisection bisect(const decide::StoredRun& run, const decide::Decision& refusal,
                 const std::string& candidate, const campaign::LoadedCampaign& servers,
                 RunOptions options, Progress& progress);

}  // namespace qualify::runner
