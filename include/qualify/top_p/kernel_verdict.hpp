// From two kernels' runs on one tensor to a verdict on each row. The step grades with this, and the
// runner asks it whether a smaller input still fails.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "qualify/steps/outcome.hpp"
#include "qualify/top_p/grade.hpp"
#include "qualify/top_p/kernel_action.hpp"

namespace qualify::steps {

// On a family or a file, a defect of stock does not block, since it is what a patch is there to
// mend; and a row that the reference refuses is not judged. Only a family may hold ambiguous rows.
enum class LogitSource { ordinary, family, file };

struct KernelOutput {
  std::optional<Failure> fault;         // of the whole batch; there are then no rows
  std::vector<top_p::RowSummary> rows;  // from the first run
  std::vector<bool> varied;             // whether a later run gave another result for the row
};

// `runs` are one kernel's on the same tensor, and `side` is "stock" or "patch".
KernelOutput read_output(const std::string& side, top_p::Shape shape,
                         std::span<const KernelRun> runs);

struct RowVerdict {
  std::optional<Failure> failure;
  std::optional<top_p::RowGrade> grade;  // absent after a fault
  bool judged = true;
  std::optional<Failure> excused;  // a defect of stock that does not block
};

std::vector<RowVerdict> judge_rows(const top_p::Problem& problem, LogitSource source,
                                   const KernelOutput& stock, const KernelOutput& patch,
                                   const campaign::Value& settings);

}  // namespace qualify::steps
