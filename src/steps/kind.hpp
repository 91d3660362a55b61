// A kind of step: its keys and metrics, what it costs, and its script. Each is one file,
// kinds/NAME.cpp, which defines `Kind kind()` in namespace NAME. The build lists them.
#pragma once

#include "qualify/campaign/step_kind.hpp"
#include "qualify/steps/kinds.hpp"
#include "session.hpp"

namespace qualify::steps {

struct Kind {
  campaign::StepKind description;
  Workload (*workload)(const campaign::Value& settings, const campaign::Inputs& inputs) = nullptr;
  Task<> (*script)(Session& session) = nullptr;
  // Optional. Both outcomes are complete.
  Comparison (*compare)(const campaign::Value& settings, const Outcome& outcome,
                        const Outcome& incumbent) = nullptr;
};

const Kind& kind_of(const campaign::Step& step);

// For a kind whose attempts are independent of each other.
campaign::Key concurrency_key(int fallback = 1);

}  // namespace qualify::steps
