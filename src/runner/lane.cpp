#include "lane.hpp"

#include <algorithm>

#include "harness_runs.hpp"
#include "kernel_runs.hpp"
#include "qualify/evidence/layout.hpp"
#include "vitals.hpp"

namespace qualify::runner {
namespace {

constexpr std::int64_t tick_us = 50'000;

evidence::Receipt blank_receipt(const Stage& stage, const campaign::Step& step,
                                const Server* server) {
  evidence::Receipt receipt{step.id, campaign::candidate_name,
                            stage.recorder.bundle().plan_sha256(), stage.plan.run.harness.sha256};
  if (server != nullptr) {
    receipt.profile = server->profile().name;
    receipt.identity_digest = server->identity().digest;
    receipt.reused_digests = server->identity().reused_digests;
  }
  return receipt;
}

steps::Context context_for(const Stage& stage, const campaign::Step& step, const Server* server) {
  if (server == nullptr) {
    return {&stage.plan, &step};
  }
  return {&stage.plan, &step, &server->profile(), server->identity().server};
}

}  // namespace

Lane::Lane(Stage& stage, const campaign::Step& step, Server* server, steps::AttemptSink on_attempt)
    : stage_(stage),
      step_(step),
      server_(server),
      receipt_(blank_receipt(stage, step, server)),
      machine_(context_for(stage, step, server), std::move(on_attempt)),
      segments_(
          stage.recorder.bundle().folder(),
          stage.recorder.own_name(evidence::layout::observations(step.id, receipt_.profile))) {}

void Lane::observe(steps::Action action, steps::Result result) {
  steps::Observation observation{std::move(action), std::move(result)};
  stage_.recorder.write([&] { segments_.append(to_line(observation)); });
  machine_.observe(std::move(observation));
}

void Lane::start_actions() {
  std::vector<steps::Action> actions = machine_.take_actions();
  if (actions.empty()) {
    return;
  }
  stage_.recorder.record(evidence::ActionsStarted{step_.id, profile(), actions.size()});
  for (steps::Action& action : actions) {
    if (const auto* http = std::get_if<steps::HttpAction>(&action.request)) {
      stage_.client.submit(action.id, server_->connection().request_for(*http, step_.is_routed()));
      requests_[action.id] = std::move(action);
    } else if (const auto* wait = std::get_if<steps::WaitAction>(&action.request)) {
      waits_.emplace(stage_.client.now_us() + wait->duration_us, std::move(action));
    } else if (std::holds_alternative<steps::VitalsAction>(action.request)) {
      observe(std::move(action), read_vitals(*server_, stage_));
    } else if (std::holds_alternative<steps::HarnessAction>(action.request)) {
      observe(std::move(action), run_harness(step_, *server_, stage_));
    } else {
      steps::KernelRun run =
          run_kernel(std::get<steps::KernelAction>(action.request), step_, stage_);
      receipt_.executor = run.executor.empty() ? receipt_.executor : run.executor;
      observe(std::move(action), std::move(run));
    }
  }
}

// The step sees the reply as it is stored, so that it grades live just as it will offline.
void Lane::finish_request(const client::Completion& completion) {
  steps::Action action = std::move(requests_.extract(completion.id).mapped());
  const protocol::PrivateText& hidden = server_->connection().private_text();
  protocol::Scrubbed scrubbed = protocol::scrub(std::get<steps::HttpAction>(action.request).call,
                                                completion.exchange, hidden);
  if (scrubbed.withheld) {
    stage_.recorder.append_private(
        evidence::layout::observations(step_.id, profile()) + ".jsonl",
        steps::to_line({action, protocol::without_secrets(completion.exchange, hidden)}));
  }
  observe(std::move(action), std::move(scrubbed.exchange));
}

void Lane::await_result() {
  const std::int64_t now_us = stage_.client.now_us();
  const std::int64_t left_us = waits_.empty() ? tick_us : waits_.begin()->first - now_us;
  if (left_us <= 0) {
    observe(std::move(waits_.extract(waits_.begin()).mapped()), steps::ClockReading{now_us});
  } else if (auto completion =
                 stage_.client.next(std::chrono::microseconds(std::min(left_us, tick_us)))) {
    finish_request(*completion);
  }
}

void Lane::take_turn(const std::function<void()>& on_tick) {
  began_ = true;
  if (machine_.paused()) {
    machine_.resume();
  }
  while (!machine_.finished() && !machine_.paused()) {
    stage_.throw_if_interrupted();
    start_actions();
    on_tick();
    if (!requests_.empty() || !waits_.empty()) {
      await_result();
    }
  }
}

void Lane::close() {
  // A request that was cancelled says nothing of the server. The journal shows that it began.
  if (!requests_.empty()) {
    stage_.client.cancel_all();
  }
  while (!requests_.empty()) {
    if (const auto completion = stage_.client.next(std::chrono::microseconds(tick_us))) {
      requests_.erase(completion->id);
    }
  }
  if (!std::exchange(began_, false)) {
    return;
  }
  stage_.recorder.write([&] {
    receipt_.segments = segments_.close();
    receipt_.observation_count = segments_.count();
    stage_.recorder.record_receipt(receipt_);
  });
}

}  // namespace qualify::runner
