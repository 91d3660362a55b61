// The graders that a user may choose for a case.
#pragma once

#include <string>
#include <vector>

#include "datasets/rows.hpp"
#include "qualify/protocol/reply.hpp"
#include "qualify/steps/outcome.hpp"

namespace qualify::steps {

struct Grading {
  const protocol::ChatRequest& request;
  const protocol::ChatReply& reply;
  const std::string& expected;
  double tolerance = 0;
};

struct CaseGrader {
  const char* name;
  // Gives what `grade` is to expect. Throws RowError if the cell does not suit this grader.
  std::string (*read)(const Cell& expect, const RowRequest& request);
  void (*grade)(Attempt& attempt, const Grading& grading);
};

std::vector<std::string> case_grader_names();
const CaseGrader& case_grader(std::string_view name);

}  // namespace qualify::steps
