#include "step_driver.hpp"

#include <algorithm>

#include "qualify/bundle/layout.hpp"
#include "top_p/runner/kernel_source.hpp"

namespace qualify::runner {
namespace {

constexpr std::int64_t tick_us = 50'000;

const bundle::Identity& bound_identity(const RunContext& context, const campaign::Step& step,
                                       const Server& server) {
  return step.id == campaign::restored_step ? server.identity()
                                            : context.first_looks.at(server.profile().name);
}

// The incumbent's last check is made anew by each process.
const bundle::Receipt* earlier_receipt(const RunContext& context, const campaign::Step& step,
                                       const std::string& profile) {
  if (context.earlier == nullptr || step.id == campaign::restored_step) {
    return nullptr;
  }
  return find_in(context.earlier->timeline.receipts, {step.id, profile});
}

bundle::Receipt receipt_so_far(const RunContext& context, const campaign::Step& step,
                               const Server* server) {
  bundle::Receipt receipt{step.id, campaign::candidate_name,
                          context.recorder.bundle().plan_sha256(), context.plan.run.harness.sha256};
  if (server != nullptr) {
    const bundle::Identity& identity = bound_identity(context, step, *server);
    receipt.profile = server->profile().name;
    receipt.identity_digest = identity.digest;
    receipt.reused_digests = identity.reused_digests;
  }
  const bundle::Receipt* earlier = earlier_receipt(context, step, receipt.profile);
  return earlier == nullptr ? receipt : *earlier;
}

std::string observations_folder(const RunContext& context, const bundle::Receipt& receipt) {
  const std::string folder = context.plan.campaign.step(receipt.step)->text_home() +
                             bundle::layout::observations(receipt.step, receipt.profile);
  return receipt.step == campaign::restored_step ? context.recorder.own_name(folder) : folder;
}

steps::Context context_for(const RunContext& context, const campaign::Step& step,
                           const Server* server, const steps::Outcome* incumbent) {
  if (server == nullptr) {
    return {&context.plan, &step};
  }
  return steps::context_of(context.plan, step, server->profile(),
                           bound_identity(context, step, *server),
                           find_in(context.first_looks, campaign::incumbent_name), incumbent);
}

std::int64_t ended_at_us(const steps::Result& result) {
  if (const auto* exchange = std::get_if<protocol::Exchange>(&result)) {
    return exchange->sent_us + exchange->elapsed_us;
  }
  if (const auto* time = std::get_if<steps::TimeLeft>(&result)) {
    return time->now_us;
  }
  const auto* clock = std::get_if<steps::ClockReading>(&result);
  return clock == nullptr ? 0 : clock->now_us;
}

}  // namespace

StepDriver::StepDriver(RunContext& context, const campaign::Step& step, Server* server,
                       const steps::Outcome* incumbent, steps::AttemptSink on_attempt)
    : context_(context),
      step_(step),
      server_(server),
      receipt_(receipt_so_far(context, step, server)),
      machine_(context_for(context, step, server, incumbent), std::move(on_attempt)),
      segments_(context.recorder.bundle().folder(), observations_folder(context, receipt_),
                receipt_) {
  if (earlier_receipt(context, step, profile()) != nullptr) {
    catch_up();
  }
}

// Brings the machine to where an earlier process left it.
void StepDriver::catch_up() {
  std::map<std::uint64_t, steps::Action> open;
  const auto run_on = [&] {
    while (machine_.paused()) {
      machine_.resume();
    }
    for (steps::Action& action : machine_.take_actions()) {
      open.emplace(action.id, std::move(action));
    }
  };
  run_on();
  stopped_at_us_ = 0;
  context_.earlier->bundle.use_observations(receipt_, [&](const Json& fields) {
    steps::Observation observation = steps::observation_from_json(fields);
    open.erase(observation.action.id);
    stopped_at_us_ = std::max(*stopped_at_us_, ended_at_us(observation.result));
    machine_.observe(std::move(observation));
    run_on();
  });
  for (auto& [id, action] : open) {
    unanswered_.push_back(std::move(action));
  }
}

void StepDriver::observe(steps::Action action, steps::Result result) {
  steps::Observation observation{std::move(action), std::move(result)};
  context_.recorder.write([&] { segments_.append(to_line(observation)); });
  machine_.observe(std::move(observation));
}

void StepDriver::start_actions() {
  std::vector<steps::Action> actions =
      unanswered_.empty() ? machine_.take_actions() : std::exchange(unanswered_, {});
  if (actions.empty()) {
    return;
  }
  context_.recorder.record(bundle::ActionsStarted{step_.id, profile(), actions.size()});
  for (steps::Action& action : actions) {
    if (const auto* http = std::get_if<steps::HttpAction>(&action.request)) {
      client::Request request = server_->connection().request_for(*http, step_.is_routed());
      if (request.not_before_us) {
        *request.not_before_us -= clock_shift_us_;
      }
      due_us_[action.id] = std::max(context_.client.now_us(), request.not_before_us.value_or(0));
      context_.client.submit(action.id, std::move(request));
      requests_[action.id] = std::move(action);
    } else if (const auto* wait = std::get_if<steps::WaitAction>(&action.request)) {
      waits_.emplace(context_.client.now_us() + wait->duration_us, std::move(action));
    } else if (std::holds_alternative<steps::VitalsAction>(action.request)) {
      observe(std::move(action), read_vitals(*server_, context_));
    } else if (std::holds_alternative<steps::ModelsAction>(action.request)) {
      observe(std::move(action), server_->connection().list_models());
    } else if (std::holds_alternative<steps::BudgetAction>(action.request)) {
      observe(std::move(action), steps::TimeLeft{context_.client.now_us() + clock_shift_us_,
                                                 context_.step_time_left_us()});
    } else if (std::holds_alternative<steps::RelaunchAction>(action.request)) {
      observe(std::move(action), steps::Relaunch{server_->relaunch()});
    } else if (std::holds_alternative<steps::MeetAction>(action.request)) {
      meeting_ = std::move(action);
    } else if (std::holds_alternative<steps::HarnessAction>(action.request)) {
      observe(std::move(action), run_harness(step_, *server_, context_));
    } else {
      steps::KernelRun run =
          run_kernel(std::get<steps::KernelAction>(action.request), step_, context_);
      receipt_.executor = run.executor.empty() ? receipt_.executor : run.executor;
      observe(std::move(action), std::move(run));
    }
  }
}

// The step sees the reply as it is stored, so that it grades live just as it will offline.
void StepDriver::finish_request(const client::Completion& completion) {
  steps::Action action = std::move(requests_.extract(completion.id).mapped());
  due_us_.erase(completion.id);
  server_->note_answer(completion.exchange.elapsed_us);
  protocol::PrivateText hidden = server_->connection().private_text();
  // A model that only another profile lists is private all the same.
  if (const auto* name =
          find_in(context_.listed_models, std::get<steps::HttpAction>(action.request).model)) {
    hidden.strings.push_back(*name);
  }
  protocol::Scrubbed scrubbed = protocol::scrub(std::get<steps::HttpAction>(action.request).call,
                                                completion.exchange, hidden);
  if (scrubbed.withheld) {
    context_.recorder.append_private(
        bundle::layout::observations(step_.id, profile()) + ".jsonl",
        steps::to_line({action, protocol::without_secrets(completion.exchange, hidden)}));
  }
  scrubbed.exchange.scheduled_us += clock_shift_us_;
  scrubbed.exchange.sent_us += clock_shift_us_;
  observe(std::move(action), std::move(scrubbed.exchange));
}

void StepDriver::await_result() {
  const std::int64_t now_us = context_.client.now_us();
  const std::int64_t left_us = waits_.empty() ? tick_us : waits_.begin()->first - now_us;
  if (left_us <= 0) {
    observe(std::move(waits_.extract(waits_.begin()).mapped()),
            steps::ClockReading{now_us + clock_shift_us_});
  } else if (auto completion =
                 context_.client.next(std::chrono::microseconds(std::min(left_us, tick_us)))) {
    finish_request(*completion);
  }
}

// An interruption abandons the requests in progress. The journal must show if one of them hung,
// or resuming would restart a deadlocked candidate and forget it.
void StepDriver::watch_for_a_stall() {
  if (server_ == nullptr || server_->profile().role != campaign::Role::candidate) {
    return;
  }
  const bool stalled =
      !due_us_.empty() && server_->is_overdue(context_.client.now_us() - due_us_.begin()->second);
  if (std::exchange(stalled_, stalled) != stalled) {
    context_.recorder.record(
        bundle::StateObserved{profile(), bundle::moment::probing, !stalled, std::ssize(due_us_)});
  }
}

void StepDriver::take_turn(const std::function<void()>& on_tick) {
  // A step that an earlier process finished has its receipt.
  owes_receipt_ = owes_receipt_ || !machine_.finished() ||
                  earlier_receipt(context_, step_, profile()) == nullptr;
  if (stopped_at_us_) {
    clock_shift_us_ = *std::exchange(stopped_at_us_, std::nullopt) - context_.client.now_us();
  }
  if (machine_.paused()) {
    machine_.resume();
  }
  while (!machine_.finished() && !machine_.paused() && !meeting_) {
    context_.throw_if_interrupted();
    start_actions();
    on_tick();
    if (!requests_.empty() || !waits_.empty()) {
      await_result();
      watch_for_a_stall();
    }
  }
}

const steps::MeetAction* StepDriver::meeting() const {
  return meeting_ ? &std::get<steps::MeetAction>(meeting_->request) : nullptr;
}

void StepDriver::end_meeting(steps::Disputes disputes) {
  observe(*std::exchange(meeting_, std::nullopt), std::move(disputes));
}

void StepDriver::close() {
  // A request that was cancelled says nothing of the server. The journal shows that it began.
  if (!requests_.empty()) {
    context_.client.cancel_all();
  }
  while (!requests_.empty()) {
    if (const auto completion = context_.client.next(std::chrono::microseconds(tick_us))) {
      requests_.erase(completion->id);
    }
  }
  if (!std::exchange(owes_receipt_, false)) {
    return;
  }
  context_.recorder.write([&] {
    receipt_.segments = segments_.close();
    receipt_.observation_count = segments_.count();
    context_.recorder.record_receipt(receipt_);
  });
}

}  // namespace qualify::runner
