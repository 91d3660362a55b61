// A kind of step that is a list of named checks, each asked whole and streamed.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "chat.hpp"
#include "qualify/steps/kind.hpp"

namespace qualify::steps {

// One attempt in the making. Every attempt at one check draws the same case from `random`.
struct Probe {
  Session& session;
  std::string check;
  Attempt attempt;
  Random random;
  bool stream = false;
  // In place of the profile's token_budget, for a request that does not turn thinking on.
  std::optional<std::int64_t> most_tokens;
  std::optional<double> temperature;  // likewise, for a request that sets none
  std::vector<protocol::ChatReply> replies;

  Task<Answer> ask(protocol::ChatRequest request, ChatOptions options);
  Task<Answer> ask(protocol::ChatRequest request);

  // The server lacks what this check is about, so the check is reported as unsupported. It counts
  // as a failure only if the campaign names it, or gates the step's regressions.
  void lacks(std::string_view what);
};

struct Check {
  std::string name;
  std::function<Task<>(Probe&)> run;
  std::uint64_t most_requests = 1;
  bool only_if_named = false;
};

using Checks = std::vector<Check>;

// `features` asks these too.
#define QUALIFY_DECLARE_CHECKS(kind) \
  namespace kind {                   \
  const Checks& checks();            \
  }
QUALIFY_DECLARE_CHECKS(preflight)
QUALIFY_DECLARE_CHECKS(recall)
QUALIFY_DECLARE_CHECKS(tools)
QUALIFY_DECLARE_CHECKS(agentic)
QUALIFY_DECLARE_CHECKS(reasoning)
QUALIFY_DECLARE_CHECKS(vision)

Task<> run_checks(Session& session, const Checks& checks);
Workload checklist_workload(const Value& settings, const Checks& checks);
std::vector<campaign::Key> checklist_keys(const Checks& checks);
// A candidate may lack a check, but not one that the incumbent passes.
PairedGrades find_lost_checks(const Value& settings, const Outcome& outcome,
                              const Outcome& incumbent);

template <const Checks& (*checks)()>
Kind checklist_kind(const char* name, const char* summary) {
  return {{.name = name, .summary = summary, .keys = checklist_keys(checks())},
          [](const Value& settings, const campaign::Inputs&) {
            return checklist_workload(settings, checks());
          },
          [](Session& session) { return run_checks(session, checks()); },
          find_lost_checks};
}

}  // namespace qualify::steps
