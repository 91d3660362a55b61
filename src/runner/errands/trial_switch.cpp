// The phases of a switch. Up to its point of no return it is a trial, and is undone as one.
#include "compare_live.hpp"
#include "qualify/bundle/records.hpp"
#include "qualify/host/machine.hpp"
#include "trial.hpp"

namespace qualify::runner {

// On one address, the campaign gives the two a single close and open.
void Trial::share_router() {
  for (Server& borrower : servers_) {
    for (const Server& owner : servers_) {
      if (campaign::Access& access = borrower.access();
          access.open.empty() && !owner.access().open.empty()) {
        access.close = owner.access().close;
        access.open = owner.access().open;
        access.router_environment = owner.access().environment;
      }
    }
  }
}

void Trial::switch_over() {
  Server& arriving = *server_of(campaign::candidate_name);
  const bool is_back = context_.undo.is_switch_back();
  if (is_back && !incumbent_->connection().ready()) {
    context_.machine = host::machine_identity();
    arriving.freeze();
  } else {
    freeze_and_snapshot();
  }
  if (!is_back) {
    context_.steering.recognise(*incumbent_);
  }
  const auto take_incumbent_away = [&] {
    if (incumbent_->is_up()) {
      incumbent_->observe_identity(bundle::moment::after);
    }
    stop_incumbent();
  };
  enter("switch");
  if (arriving.profile().exclusive) {
    take_incumbent_away();
  }
  arriving.bring_up();
  if (context_.steering.conditions && !arriving.processes().empty()) {
    host::settle_nice_value(arriving.processes().front(), context_.steering.conditions->nice);
  }
  context_.steering.recognise(arriving);
  if (!arriving.profile().exclusive) {
    take_incumbent_away();
  }
  // Its start may hang on the incumbent, and the stop may have taken it along.
  const bundle::Identity verified = arriving.identity();
  arriving.observe_identity(bundle::moment::after);
  if (!arriving.connection().ready() || arriving.identity().process != verified.process) {
    throw TrialFailure({campaign::candidate_name, bundle::cause::crashed, "did not stay up"});
  }
  context_.throw_if_interrupted();

  Undo final = context_.undo;
  final.changes.clear();
  final.switched = true;
  final.identities = context_.first_looks;
  final.save();
  context_.undo = std::move(final);
}

// Whoever takes over may come late, as after a reboot that has started the other service.
void Trial::require_arrival() {
  Server& arrived = *server_of(campaign::candidate_name);
  restoration_.incumbent = RestorationResult::Incumbent::down;
  if (arrived.still_serves()) {
    arrived.observe_identity(bundle::moment::restored);
    const Expected expected{context_.undo.identities.at(campaign::candidate_name)};
    restoration_.incumbent = compare_identity(arrived, expected).other_identity.empty()
                                 ? RestorationResult::Incumbent::as_it_was
                                 : RestorationResult::Incumbent::replaced;
  }
}

// Safe to repeat, since a guardian may come to it at any point.
void Trial::finish_switch() {
  context_.recorder.wind_down();
  if (context_.earlier == nullptr || !context_.earlier->timeline.switched) {
    context_.recorder.record_durably(bundle::Switched{});
  }
  context_.progress.or_warn([&] { settle_way_back(context_.undo); },
                            "the way back cannot be kept: ");
  if (!restoration_.needs_a_person()) {
    context_.attempt([&] { open_router(context_, *server_of(campaign::candidate_name)); });
  }
  for (Server& server : servers_) {
    server.launcher().keep_log();
  }
}

}  // namespace qualify::runner
