// Short questions with one right answer, for steps that are given none of the user's.
#pragma once

#include <string>

#include "qualify/protocol/request.hpp"
#include "qualify/steps/random.hpp"

namespace qualify::steps {

struct Case {
  std::string id;
  protocol::ChatRequest request;
  std::string expected;  // as the step's grader has read it
};

// The sort of question goes round with `number`. The answer is to be graded exactly.
Case generated_case(std::size_t number, Random& random);

// The easiest sort, which a working model of any size gets right.
Case copying_case(Random& random);

}  // namespace qualify::steps
