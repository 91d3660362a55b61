#include "trial.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "baseline/baseline.hpp"
#include "probing/step_driver.hpp"
#include "qualify/base/text.hpp"
#include "qualify/bundle/records.hpp"
#include "qualify/decide/decide.hpp"
#include "qualify/host/machine.hpp"
#include "qualify/runner/signals.hpp"
#include "qualify/steps/kinds.hpp"
#include "restoration/restore.hpp"
#include "serving/server.hpp"

namespace qualify::runner {
namespace {

bool was_lost(const steps::Verdict& verdict) {
  const steps::Failure* failure = verdict.failure.get();
  return failure != nullptr && failure->layer == steps::Layer::transport && !failure->timed_out();
}

// In output tokens, of which one takes as long as several of a prompt.
double work_of(const campaign::Step& step, const campaign::Plan& plan) {
  constexpr double prompt_tokens_for_one = 10;
  const steps::Workload load = steps::workload_of(step, plan.inputs);
  constexpr double tokens_for_an_attempt = 8;
  return static_cast<double>(load.output_tokens) +
         tokens_for_an_attempt * static_cast<double>(load.attempts) +
         static_cast<double>(load.prompt_tokens) / prompt_tokens_for_one;
}

}  // namespace

Trial::Trial(RunContext& context) : context_(context), campaign_(context.plan.campaign) {
  for (const campaign::Profile& profile : campaign_.profiles) {
    if (profile.serves()) {
      Server& server = servers_.emplace_back(context, profile);
      incumbent_ = profile.needs_restoration() ? &server : incumbent_;
    }
  }
  if (context.undo.is_switch()) {
    share_router();
  }
}

Server* Trial::server_of(std::string_view profile) {
  return &*std::ranges::find_if(
      servers_, [&](const Server& server) { return server.profile().name == profile; });
}

void Trial::enter(const char* phase) {
  context_.throw_if_interrupted();
  context_.recorder.record(bundle::PhaseEntered{phase});
}

// A run whose incumbent is unbound cannot promote, and could not tell that incumbent from another.
bool Trial::downtime_is_pointless() const {
  return incumbent_ != nullptr &&
         std::ranges::any_of(campaign_.profiles, &campaign::Profile::exclusive) &&
         (incumbent_->identity().contradicted ||
          (!incumbent_->identity().unbound.empty() && !campaign_.declared_identity_suffices));
}

bool Trial::run_pre_weight_steps() {
  return std::ranges::none_of(campaign_.steps, [&](const campaign::Step& step) {
    return step.is_pre_weight() && !context_.plan.run.is_recording &&
           !decide::judge_one_step(context_.plan, step, run_step(context_, step, {}), nullptr)
                .promote();
  });
}

void Trial::stop(Server& server) {
  if (server.launcher().started()) {
    context_.progress.begin("Stopping " + server.profile().name);
    server.launcher().stop(server.processes());
  }
}

void Trial::stop_incumbent() {
  // A candidate's turn is seldom under a quarter of the incumbent's.
  if (context_.budget.seconds_left().value_or(HUGE_VAL) < seconds_when_work_was_done_ / 4) {
    throw TrialFailure({"", bundle::cause::budget, why_out_of_budget()});
  }
  const auto begin_downtime = [&] { context_.budget.begin_downtime(campaign_.longest_absence); };
  if (!incumbent_->access().close.empty()) {
    begin_downtime();
    close_router(context_, *incumbent_);
  }
  context_.progress.begin("Waiting for incumbent to finish its requests");
  // A switch back leaves a server that may be hung, or down.
  const auto busy = incumbent_->is_up() ? incumbent_->drain(campaign_.drain_timeout) : std::nullopt;
  if (busy > 0 && !context_.undo.is_switch_back()) {
    throw TrialFailure(
        {campaign::incumbent_name, bundle::cause::still_busy,
         fmt::format("still had {} requests in progress after the drain_timeout of {} s, "
                     "so it was not stopped",
                     *busy, campaign_.drain_timeout)});
  }
  context_.throw_if_interrupted();
  context_.progress.begin("Stopping incumbent");
  begin_downtime();
  incumbent_->launcher().stop(incumbent_->processes());
}

// Steps that can use any time come last and share what is left. A profile
// that serves later needs as long again, and so does the incumbent's repeat.
double Trial::parts_of_the_time(const campaign::Step& step,
                                const std::vector<Server*>& servers) const {
  const auto all = sittings(campaign_);
  const auto own = std::ranges::find_if(
      all, [&](const auto& sitting) { return has(sitting, &servers.front()->profile()); });
  // A bisection seldom needs more of its launches than this.
  const std::ptrdiff_t most = context_.plan.run.is_bisection() ? 4 : all.end() - own;
  const auto later = static_cast<double>(std::min(all.end() - own - 1, most));
  const auto sharers = std::count_if(&step, &campaign_.steps.back() + 1,
                                     std::mem_fn(&campaign::Step::can_use_any_time));
  return step.can_use_any_time() ? static_cast<double>(sharers) *
                                       (own == all.begin() && later > 0 ? 2 + 2 * later : 1 + later)
                                 : 1;
}

// With a budget, a step that has refused the candidate ends its trial.
bool Trial::has_refused(const campaign::Step& step, const std::vector<Server*>& servers,
                        const steps::Outcome& outcome) {
  const campaign::Profile& last = servers.back()->profile();
  std::map<std::string, bundle::Identity> identities = context_.first_looks;
  identities[campaign::candidate_name] = servers.back()->identity();
  if (!campaign_.budget || context_.plan.run.smoke || last.role != campaign::Role::candidate ||
      !decide::judge_one_step(context_.plan, step, outcome, earlier_outcome(context_, step),
                              identities)
           .blocked_by(decide::reason::gate_failed)) {
    return false;
  }
  context_.recorder.record(bundle::TrialEnded{last.name, step.id});
  return true;
}

bool Trial::probe(const std::vector<Server*>& servers) {
  std::vector<const campaign::Step*> order =
      mapped(campaign_.steps, [](const auto& step) { return &step; });
  std::erase_if(order, std::mem_fn(&campaign::Step::is_pre_weight));
  std::stable_partition(order.begin(), order.end(),
                        [](const auto* step) { return !step->can_use_any_time(); });
  return std::ranges::all_of(order, [&](const campaign::Step* step) {
    context_.budget.give_share(parts_of_the_time(*step, servers));
    const double began = context_.budget.seconds_spent();
    const steps::Outcome candidate = run_step(context_, *step, servers);
    const bool lost_a_request = std::ranges::any_of(candidate.verdicts, was_lost);
    for (Server* server : servers) {
      server->launcher().throw_if_crashed(lost_a_request);
      const bool is_candidate = server->profile().role == campaign::Role::candidate;
      if (is_candidate ? candidate.passes() < candidate.attempts()
                       : server == incumbent_ && campaign_.budget) {
        server->throw_if_gone();
      }
      work_done_ += step->runs_on(server->profile().name) ? work_of(*step, context_.plan) : 0;
    }
    seconds_when_work_was_done_ = context_.budget.seconds_spent();
    const std::string repeat = campaign::repeat_prefix + step->id;
    if (campaign_.step(repeat) != nullptr &&
        servers.front()->profile().role == campaign::Role::incumbent) {
      const double seconds = 1.5 * (context_.budget.seconds_spent() - began);
      context_.budget.set_aside(repeat_seconds_[repeat] =
                                    std::min(seconds, campaign_.budget.value_or(HUGE_VAL) / 4));
    } else if (campaign_.step(repeat) != nullptr && candidate.complete()) {
      owes_repeats_ = true;
    }
    return !has_refused(*step, servers, candidate) &&
           (candidate.cut_short.empty() || context_.plan.run.smoke);
  });
}

// So that a change in the machine's speed over the candidate's turn shows.
void Trial::run_repeats(Server& incumbent) {
  for (const campaign::Step& step : campaign_.repeats) {
    const double* seconds = find_in(repeat_seconds_, step.id);
    const std::optional<double> limit =
        campaign_.budget ? std::optional(*campaign_.budget / 4) : std::nullopt;
    context_.budget.give_seconds(limit && seconds != nullptr ? *seconds : limit);
    run_step(context_, step, {&incumbent});
  }
}

// By the share of the work that was done, and twice that, since the first steps are the quick ones.
std::string Trial::why_out_of_budget() const {
  double work = 0;
  for (const campaign::Step& step : campaign_.steps) {
    work += static_cast<double>(step.profiles.size()) * work_of(step, context_.plan);
  }
  const double spent = context_.budget.seconds_spent();
  const double needed =
      2 * std::max(work_done_ > 0 ? seconds_when_work_was_done_ * work / work_done_ : 0, spent);
  return fmt::format(
      "the budget of {} ran out before the steps did; about {} would probably be enough",
      duration_text(*campaign_.budget), duration_text(needed));
}

bool Trial::run_sitting(const std::vector<Server*>& servers) {
  for (Server* server : servers) {
    if (!server->is_up()) {
      server->bring_up();
      reclaim_page_cache(context_, *server);
    }
  }
  MemorySampler memory(context_, servers);
  bool goes_on = false;
  try {
    goes_on = probe(servers);
  } catch (...) {
    memory.finish();
    throw;
  }
  memory.finish();
  for (Server* server : servers) {
    server->observe_identity(bundle::moment::after);
  }
  for (Server* server : servers) {
    stop(*server);
  }
  return goes_on;
}

// A variant's own failure ends its turn, and no other's.
void Trial::try_variant(Server& variant) {
  try {
    run_sitting({&variant});
  } catch (const TrialFailure& failure) {
    if (failure.record.cause == bundle::cause::stop_failed || context_.recorder.winding_down()) {
      throw;
    }
    context_.report(failure.record, failure.what());
    stop(variant);
  }
}

bool Trial::was_done_earlier(const campaign::Profile& profile) const {
  if (context_.earlier == nullptr) {
    return false;
  }
  const decide::Timeline& timeline = context_.earlier->timeline;
  return timeline.identity(profile.name, bundle::moment::after) != nullptr ||
         std::ranges::any_of(timeline.failures, [&](const bundle::FailureObserved& failure) {
           return failure.profile == profile.name && !decide::is_circumstantial(failure);
         });
}

void Trial::freeze_and_snapshot() {
  enter("freeze");
  verify_owners(context_);
  if (!servers_.empty()) {
    context_.machine = host::machine_identity();
    if (context_.machine.gpus.empty() && host::find_executable({{"nvidia-smi"}})) {
      context_.progress.warn("nvidia-smi lists no GPU, so this run sees only main memory");
    }
  }
  for (Server& server : servers_) {
    // Until its turn, each launch of a bisection stands for the first.
    if (!context_.plan.run.is_bisection() || server.profile().variant.value_or(0) == 0) {
      server.freeze();
    }
  }
  if (context_.plan.run.baseline) {
    play_baseline(context_);
  }
  if (incumbent_ != nullptr) {
    enter("snapshot");
    incumbent_->bring_up();
    note_conditions(context_, *incumbent_);
    if (campaign_.baseline) {
      run_step(context_, *campaign_.baseline, {incumbent_});
    }
    take_first_snapshot(context_, *incumbent_);
  }
}

void Trial::try_candidate() {
  freeze_and_snapshot();
  enter("pre_weight");
  if (downtime_is_pointless() || !run_pre_weight_steps()) {
    if (incumbent_ != nullptr) {
      incumbent_->observe_identity(bundle::moment::after);
    }
    return;
  }
  for (const std::vector<const campaign::Profile*>& sitting : sittings(campaign_)) {
    const auto servers = mapped(sitting, [&](const auto* one) { return server_of(one->name); });
    if (std::ranges::all_of(sitting, [&](const auto* one) { return was_done_earlier(*one); })) {
      owes_repeats_ = owes_repeats_ || (!sitting.empty() && !campaign_.repeats.empty() &&
                                        sitting.front()->role == campaign::Role::candidate);
      continue;
    }
    if (sitting.front()->variant && context_.steering.choose_launch &&
        !context_.steering.choose_launch(context_.recorder.bundle().folder(),
                                         servers.front()->access())) {
      return;
    }
    enter("probe");
    if (sitting.front()->exclusive && incumbent_ != nullptr &&
        !incumbent_->launcher().ever_stopped()) {
      stop_incumbent();
    }
    if (sitting.front()->variant) {
      try_variant(*servers.front());
    } else if (!run_sitting(servers)) {
      return;
    }
  }
  // One that was serving before the run takes them once it is back.
  if (owes_repeats_ && incumbent_ == nullptr) {
    Server& incumbent = *server_of(campaign::incumbent_name);
    incumbent.bring_up();
    run_repeats(incumbent);
    incumbent.observe_identity(bundle::moment::after);
  }
}

void Trial::put_back(bool restore_incumbent) {
  enter("restore");
  for (Server& server : servers_) {
    if (&server != incumbent_) {
      context_.attempt([&] { stop(server); });
    }
  }
  if (incumbent_ != nullptr && restore_incumbent) {
    const bool place_was_lent =
        context_.changed_host && std::ranges::any_of(servers_, [](Server& server) {
          return server.launcher().shares_the_incumbents_place();
        });
    restoration_ = restore(context_, *incumbent_, place_was_lent);
    if (incumbent_->launcher().ever_stopped() && !restoration_.needs_a_person() &&
        campaign_.gates_memory_in_use()) {
      context_.attempt([&] { record_fresh_memory(context_, *incumbent_); });
    }
    if (owes_repeats_ && caught_signal() == 0 && !restoration_.needs_a_person()) {
      context_.attempt([&] { run_repeats(*incumbent_); });
    }
  }
  for (Server& server : servers_) {
    server.launcher().keep_log();
  }
}

void Trial::run() {
  const bool undisturbed =
      context_.attempt([&] { context_.plan.run.is_switch() ? switch_over() : try_candidate(); });
  if (context_.undo.switched) {
    finish_switch();
    return;
  }
  const char* spent_on =
      !undisturbed && caught_signal() == 0 ? context_.budget.spent_on() : nullptr;
  context_.recorder.wind_down();
  if (spent_on != nullptr) {
    context_.recorder.record(bundle::FailureObserved{
        "", spent_on,
        std::string_view(spent_on) == bundle::cause::budget
            ? why_out_of_budget()
            : "the trial was cut short, to have the incumbent back in time"});
  }
  if (caught_signal() != 0 && context_.changed_host) {
    context_.progress.warn(
        "interrupted: putting everything back first, which a second signal will not stop");
  }
  // A run that broke off having changed nothing need only see that the incumbent still answers.
  put_back(incumbent_ != nullptr &&
           (incumbent_->is_up() || incumbent_->launcher().ever_stopped() ||
            !context_.undo.close_tag.empty()) &&
           (undisturbed || context_.changed_host || !incumbent_->connection().ready()));
}

void Trial::take_over() {
  const Undo& undo = context_.undo;
  if (undo.switched) {
    context_.attempt([&] { require_arrival(); });
    finish_switch();
    return;
  }
  context_.changed_host = !undo.settled() || (context_.earlier != nullptr &&
                                              context_.earlier->timeline.changed_in_last_spell);
  if (undo.of_this_boot() && !undo.helper_tag.empty()) {
    context_.attempt([&] { host::end_tree(undo.helper_tag, std::chrono::seconds(1)); });
  }
  for (Server& server : servers_) {
    context_.attempt([&] { server.launcher().take_over(); });
  }
  if (context_.earlier != nullptr) {
    if (const auto* snapshot = context_.earlier->timeline.snapshot(bundle::moment::before)) {
      context_.snapshot = *snapshot;
    }
  }
  put_back(
      undo.not_as_it_was || !undo.close_tag.empty() ||
      undo.changes.contains(campaign::incumbent_name) ||
      (context_.recorder.has_bundle() && context_.first_looks.contains(campaign::incumbent_name)));
}

// One bad reply blocks the run, but is no reason to call a person if it does not come again.
bool Trial::failure_has_passed(const decide::Decision& decision) {
  bool passed = false;
  if (decision.restoration && decision.restoration->operational == decide::Status::passed &&
      decision.restoration->functional == decide::Status::failed) {
    // If this process is killed meanwhile, its guardian must not take the matter for settled.
    context_.undo.not_as_it_was = true;
    context_.save_undo();
    context_.progress.or_warn([&] { passed = answers_as_before(context_, *incumbent_); });
  }
  if (passed) {
    context_.progress.warn(
        "the incumbent failed its check after the trial, and passed when asked again. It needs no "
        "help, but the decision keeps that failure");
  }
  return passed;
}

// On the incumbent's own address, its identity has shown whether the other is gone.
void Trial::note_exclusive_leftovers() {
  for (Server& server : servers_) {
    const campaign::Profile& profile = server.profile();
    if (incumbent_ != nullptr && &server != incumbent_ && profile.exclusive &&
        context_.undo.changes.contains(profile.name) &&
        !server.launcher().shares_the_incumbents_place()) {
      restoration_.host_faults.push_back(
          fmt::format("{} could not be stopped, and must not run beside it", profile.name));
    }
  }
}

std::string Trial::conclude(const std::optional<decide::Decision>& decision) {
  // What changes under a run that changed nothing blocks it, but is not that run's to put right.
  if (!context_.changed_host) {
    restoration_.host_faults.clear();
  }
  // With evidence lost, the gate cannot see a restoration that did take place.
  if (decision && !context_.recorder.lost_evidence() && !restoration_.needs_a_person() &&
      decision->blocked_by(decide::reason::restoration_incomplete) &&
      !failure_has_passed(*decision)) {
    restoration_.incumbent = RestorationResult::Incumbent::changed;
  }
  note_exclusive_leftovers();
  Undo& undo = context_.undo;
  undo.ended = true;
  undo.not_as_it_was = restoration_.needs_a_person();
  // The undo log is what lets `restore` seal the bundle, and know that the incumbent is back.
  const bool owes_seal =
      !decision && context_.recorder.has_bundle() && !context_.recorder.bundle_is_gone();
  if (owes_seal) {
    context_.progress.warn("the bundle has no seal. Once it can be written, this seals it:\n  " +
                           shell_line({"qualify", "restore", undo.bundle}));
  }
  if (undo.settled() && !owes_seal) {
    undo.remove();
  } else {
    context_.save_undo();
  }
  if (undo.switched && !undo.settled()) {
    return advice_after_switch(context_, *server_of(campaign::candidate_name), restoration_);
  }
  if (undo.not_as_it_was) {
    return advice_on(context_, *incumbent_, restoration_);
  }
  if (const std::string commands = commands_to_stop_the_rest(context_); !commands.empty()) {
    context_.progress.warn(
        fmt::format("run:\n  {}\n{}", shell_line({"cd", context_.loaded.folder}), commands));
  }
  return "";
}

}  // namespace qualify::runner
