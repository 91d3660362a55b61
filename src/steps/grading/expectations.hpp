// What a row of cases expects, in whichever way its file says so.
#pragma once

#include "case_graders.hpp"

namespace qualify::steps {

struct Expectation {
  // Null for a row that expects nothing, and so passes on any sound reply.
  const CaseGrader* grader = nullptr;
  std::string expected;
};

// Its `expect`, a promptfoo assertion, a Berkeley answer, its own last turn, or the step's
// `expect`. Throws RowError.
Expectation expectation_of(const campaign::Value& settings, const Row& row,
                           const RowRequest& request);

}  // namespace qualify::steps
