// A kind of step: its keys and metrics, what it costs, and its script. Each is one file,
// kinds/NAME.cpp, which defines `Kind kind()` in namespace NAME. The build lists them.
#pragma once

#include "qualify/campaign/step_kind.hpp"
#include "qualify/steps/kinds.hpp"
#include "qualify/steps/session.hpp"

namespace qualify::steps {

namespace shape = campaign::shape;
using campaign::Value;

struct Kind : campaign::StepKind {
  Workload (*workload)(const campaign::Value& settings, const campaign::Inputs& inputs) = nullptr;
  Task<> (*script)(Session& session) = nullptr;
  // Optional. Both outcomes are complete.
  PairedGrades (*compare)(const campaign::Value& settings, const Outcome& outcome,
                          const Outcome& incumbent) = nullptr;
  // Optional, for inputs that were made from other files in the bundle. By step, why those files no
  // longer give them.
  std::map<std::string, std::string> (*audit_inputs)(const campaign::Plan& plan,
                                                     const bundle::Bundle& bundle) = nullptr;
};

inline const Kind& kind_of(const campaign::Step& step) {
  return static_cast<const Kind&>(*step.kind);
}

// For a kind whose attempts are independent of each other.
campaign::Key concurrency_key(int fallback = 1);

}  // namespace qualify::steps
