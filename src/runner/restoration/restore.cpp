#include "restore.hpp"

#include <fmt/core.h>

#include <thread>

#include "probing/step_driver.hpp"
#include "qualify/bundle/identity.hpp"
#include "qualify/bundle/records.hpp"
#include "qualify/decide/grades.hpp"
#include "qualify/decide/pairing.hpp"
#include "qualify/steps/machine.hpp"

namespace qualify::runner {
namespace {

// A start can fail just because the candidate's memory or port is not yet free. Each try is in the
// journal.
constexpr int start_tries = 3;
constexpr std::chrono::seconds pause_between_starts{1};

// Gives what the restarted incumbent lacks of its own conditions, if anything.
std::vector<std::string> settle_conditions(const RunContext& context, Server& incumbent) {
  const std::optional<host::Conditions>& own = context.undo.conditions;
  const std::vector<host::ProcessId> owners =
      host::find_port_owner(incumbent.launcher().endpoint()).processes;
  if (!own || owners.empty() || !incumbent.launcher().started_by_this_run()) {
    return {};
  }
  host::settle_nice_value(owners.front(), own->nice);
  const std::string lacking = host::out_of_reach(*own);
  const std::optional<host::Conditions> now = host::conditions_of(owners.front());
  if (lacking.empty() || !now || host::out_of_reach(*now) == lacking) {
    return {};
  }
  return {
      fmt::format("this process may not give the incumbent back its {}; start it again from "
                  "where it is usually started",
                  lacking)};
}

bool start_again(RunContext& context, Server& incumbent) {
  context.progress.begin("Starting incumbent again");
  for (int tries = 1;; ++tries) {
    try {
      incumbent.launcher().restart();
      return true;
    } catch (const TrialFailure& failure) {
      context.progress.warn(failure.what());
      if (tries == start_tries || failure.record.cause == bundle::cause::ready_timeout) {
        return false;
      }
    }
    std::this_thread::sleep_for(tries * pause_between_starts);
  }
}

bool bring_back(RunContext& context, Server& incumbent, bundle::StateObserved& state) {
  // It is the very server that was taken out, so its users need not wait while it is watched.
  if (incumbent.launcher().stop_seems_refused() && incumbent.connection().ready()) {
    open_router(context, incumbent);
  }
  state.stop_pending = incumbent.launcher().lingers();
  const Change* last = find_in(context.undo.changes, campaign::incumbent_name);
  const bool was_stopped = last != nullptr && (last->finished || last->verb != "stop");
  if (!(was_stopped ? incumbent.connection().ready() : incumbent.still_serves())) {
    state.stop_pending = false;
    return !incumbent.access().start.empty() && start_again(context, incumbent);
  }
  // What answers on a shared port may be a candidate that could not be stopped.
  if (!state.stop_pending && context.undo.changes.size() == 1) {
    context.undo.changes.erase(incumbent.profile().name);
  }
  return true;
}

using Incumbent = RestorationResult::Incumbent;

bool lodger_may_remain(const RunContext& context, bool place_was_lent) {
  return place_was_lent &&
         context.undo.changes.size() > context.undo.changes.count(campaign::incumbent_name);
}

// Keeping users out is an outage, so it is kept for where the wrong model may be what answers.
Incumbent recognise_incumbent(const RunContext& context, const bundle::Identity& now,
                              bool place_was_lent) {
  const bundle::Identity& first = context.first_looks.at(campaign::incumbent_name);
  if (now.contradicted || (lodger_may_remain(context, place_was_lent) && !now.unbound.empty())) {
    return Incumbent::replaced;
  }
  if (bundle::identity_drift(first, now).empty()) {
    return Incumbent::as_it_was;
  }
  if (first.unbound.empty() && !now.unbound.empty() &&
      (now.weights.empty() || now.weights == first.weights)) {
    return place_was_lent ? Incumbent::unknown_and_lent : Incumbent::unknown;
  }
  return place_was_lent || first.weights != now.weights ? Incumbent::replaced : Incumbent::changed;
}

// Users are let in only after this, so that it finds the server as the trial has left it.
void check_answers(RunContext& context, Server& incumbent, bundle::StateObserved& state) {
  const campaign::Campaign& campaign = context.plan.campaign;
  run_step(context, *campaign.restored, {&incumbent});
  state.requests_in_progress =
      incumbent.drain(incumbent.launcher().ever_stopped() ? campaign.drain_timeout : 0);
  state.ready = incumbent.still_serves();
}

// With no baseline, no failure is excused.
std::optional<steps::Outcome> stored_baseline(const RunContext& context) {
  if (context.baseline) {
    return context.baseline;
  }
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

Incumbent examine(RunContext& context, Server& incumbent, bundle::StateObserved& state,
                  bool place_was_lent) {
  Incumbent found = place_was_lent ? Incumbent::unknown_and_lent : Incumbent::unknown;
  context.attempt([&] {
    incumbent.observe_identity(bundle::moment::restored);
    found = recognise_incumbent(context, incumbent.identity(), place_was_lent);
    if (context.recorder.has_bundle()) {
      check_answers(context, incumbent, state);
    }
  });
  // With no evidence for the gate to judge, the answers are judged here.
  if (found == Incumbent::as_it_was &&
      (!context.recorder.has_bundle() || context.recorder.lost_evidence())) {
    bool as_before = false;
    context.attempt([&] { as_before = answers_as_before(context, incumbent); });
    return as_before ? found : Incumbent::changed;
  }
  return found;
}

}  // namespace

void note_conditions(RunContext& context, const Server& incumbent) {
  const campaign::Access& access = incumbent.access();
  if (incumbent.processes().empty() || access.start.empty() || access.is_contained() ||
      host::hands_over_to_a_manager(access.start)) {
    return;
  }
  context.undo.conditions = host::conditions_of(incumbent.processes().front());
  context.save_undo();
  if (!context.undo.conditions ||
      std::ranges::none_of(context.plan.campaign.profiles, &campaign::Profile::exclusive)) {
    return;
  }
  if (const std::string lacking = host::out_of_reach(*context.undo.conditions); !lacking.empty()) {
    throw TrialFailure({campaign::incumbent_name, bundle::cause::check_failed,
                        fmt::format("was not stopped, because qualify may not give it back its {}; "
                                    "run qualify with no higher nice value and no lower limits",
                                    lacking)});
  }
}

RestorationResult restore(RunContext& context, Server& incumbent, bool place_was_lent) {
  const bool seen = context.first_looks.contains(campaign::incumbent_name);
  bundle::StateObserved state{incumbent.profile().name, bundle::moment::restored};
  RestorationResult outcome;
  context.attempt([&] {
    state.ready = bring_back(context, incumbent, state);
    outcome.host_faults = settle_conditions(context, incumbent);
  });
  if (state.ready && seen) {
    outcome.incumbent = examine(context, incumbent, state, place_was_lent);
  } else if (lodger_may_remain(context, place_was_lent)) {
    outcome.incumbent = Incumbent::replaced;  // with the bundle gone, no identity can tell
  }
  const bool itself = state.ready && outcome.incumbent != Incumbent::replaced &&
                      outcome.incumbent != Incumbent::unknown_and_lent;
  if (itself) {
    context.attempt([&] { open_router(context, incumbent); });
  }
  if (itself && seen && incumbent.launcher().ever_stopped() &&
      !context.attempt([&] { reclaim_page_cache(context, incumbent); })) {
    state.ready = incumbent.connection().ready();
  }
  if (state.ready) {
    const double patience = itself ? context.plan.campaign.snapshot.settle_timeout : 0;
    context.attempt(
        [&] { append(outcome.host_faults, take_last_snapshot(context, incumbent, patience)); });
  }
  context.recorder.record(state);
  if (!state.ready) {
    outcome.incumbent = Incumbent::down;
  } else if (outcome.incumbent == Incumbent::as_it_was && state.stop_pending) {
    outcome.incumbent = Incumbent::stopping;
  } else if (outcome.incumbent == Incumbent::as_it_was && !context.undo.close_tag.empty()) {
    outcome.incumbent = Incumbent::closed;
  }
  return outcome;
}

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
