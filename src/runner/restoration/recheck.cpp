#include <fmt/core.h>

#include "qualify/decide/grades.hpp"
#include "qualify/decide/pairing.hpp"
#include "qualify/steps/machine.hpp"
#include "restore.hpp"

namespace qualify::runner {
namespace {

// With no baseline, no failure is excused.
std::optional<steps::Outcome> stored_baseline(const RunContext& context) {
  try {
    const auto& step = context.plan.campaign.baseline;
    return step ? decide::read_attempts(decide::StoredRun(context.undo.bundle), *step,
                                        campaign::incumbent_name)
                : std::nullopt;
  } catch (const std::exception& error) {
    context.progress.warn(fmt::format("the baseline cannot be read: {}", error.what()));
    return std::nullopt;
  }
}

// The checks make nothing but requests, one at a time.
steps::Outcome ask_unrecorded(RunContext& context, Server& incumbent) {
  const Connection& connection = incumbent.connection();
  steps::StepMachine machine({&context.plan, &*context.plan.campaign.restored, &incumbent.profile(),
                              incumbent.identity().server},
                             {});
  while (!machine.finished()) {
    if (machine.paused()) {
      machine.resume();
    }
    for (steps::Action& action : machine.take_actions()) {
      const protocol::Exchange reply =
          context.client.fetch(connection.request_for(std::get<steps::HttpAction>(action.request)));
      machine.observe(
          {std::move(action), protocol::without_secrets(reply, connection.private_text())});
    }
  }
  return machine.outcome();
}

}  // namespace

bool answers_as_before(RunContext& context, Server& incumbent) {
  context.progress.begin("Checking the answers of incumbent again");
  const std::optional<steps::Outcome> baseline = stored_baseline(context);
  const steps::Outcome now = ask_unrecorded(context, incumbent);
  std::vector<decide::PairedFailure> failures =
      decide::pair_failures(now, baseline ? &*baseline : nullptr);
  std::erase_if(failures, [](const decide::PairedFailure& one) { return one.failed_alike(); });
  if (!failures.empty()) {
    context.progress.warn("asked again, the incumbent fails" + decide::list_failures(failures));
  }
  return failures.empty();
}

}  // namespace qualify::runner
