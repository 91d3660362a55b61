#include "trial.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "memory_sampler.hpp"
#include "qualify/evidence/causes.hpp"
#include "qualify/gate/decide.hpp"
#include "qualify/host/machine.hpp"
#include "restore.hpp"
#include "run_step.hpp"
#include "signals.hpp"

namespace qualify::runner {

Trial::Trial(Stage& stage) : stage_(stage), campaign_(stage.plan.campaign) {
  for (const campaign::Profile& profile : campaign_.profiles) {
    Server& server = servers_.emplace_back(stage, profile);
    incumbent_ = profile.needs_restoration() ? &server : incumbent_;
  }
}

Server* Trial::server_of(std::string_view profile) {
  return &*std::ranges::find_if(
      servers_, [&](const Server& server) { return server.profile().name == profile; });
}

void Trial::enter(const char* phase) {
  stage_.throw_if_interrupted();
  stage_.recorder.record(evidence::PhaseEntered{phase});
}

bool Trial::run_pre_weight_steps() {
  return std::ranges::none_of(campaign_.steps, [&](const campaign::Step& step) {
    return step.is_pre_weight() && gate::step_blocks(stage_.plan, step, run_step(stage_, step, {}));
  });
}

void Trial::stop(Server& server) {
  if (server.launcher().started()) {
    stage_.progress.begin("Stopping " + server.profile().name);
    server.launcher().stop(server.processes());
  }
}

void Trial::stop_incumbent() {
  stage_.progress.begin("Waiting for incumbent to finish its requests");
  if (const auto busy = incumbent_->drain(campaign_.drain_timeout); busy > 0) {
    throw TrialFailure(
        {campaign::incumbent_name, evidence::cause::still_busy,
         fmt::format("still had {} requests in progress after the drain_timeout of {} s, "
                     "so it was not stopped",
                     *busy, campaign_.drain_timeout)});
  }
  stage_.throw_if_interrupted();
  stage_.progress.begin("Stopping incumbent");
  changed_host_ = true;
  incumbent_->launcher().stop(incumbent_->processes());
}

bool Trial::run_sitting(const std::vector<Server*>& servers) {
  for (Server* server : servers) {
    if (!server->is_up()) {
      changed_host_ = changed_host_ || server->profile().launch != campaign::Launch::attached;
      server->bring_up();
    }
  }
  MemorySampler memory(stage_, servers);
  const bool goes_on = std::ranges::all_of(campaign_.steps, [&](const campaign::Step& step) {
    if (step.is_pre_weight()) {
      return true;
    }
    const steps::Outcome candidate = run_step(stage_, step, servers);
    for (Server* server : servers) {
      server->launcher().throw_if_crashed();
    }
    return candidate.cut_short.empty() || stage_.plan.run.smoke;
  });
  memory.finish();
  for (Server* server : servers) {
    server->observe_identity(evidence::moment::after);
  }
  for (Server* server : servers) {
    stop(*server);
  }
  return goes_on;
}

void Trial::try_candidate() {
  enter("freeze");
  if (!servers_.empty()) {
    stage_.machine = host::machine_identity();
  }
  for (Server& server : servers_) {
    server.freeze();
  }
  if (incumbent_ != nullptr) {
    enter("snapshot");
    incumbent_->bring_up();
    if (campaign_.baseline) {
      run_step(stage_, *campaign_.baseline, {incumbent_});
    }
  }
  enter("pre_weight");
  if (!run_pre_weight_steps()) {
    if (incumbent_ != nullptr) {
      incumbent_->observe_identity(evidence::moment::after);
    }
    return;
  }
  for (const std::vector<const campaign::Profile*>& sitting : sittings(campaign_)) {
    std::vector<Server*> servers(sitting.size());
    std::ranges::transform(sitting, servers.begin(), [&](const campaign::Profile* profile) {
      return server_of(profile->name);
    });
    if (servers.empty()) {
      continue;
    }
    enter("probe");
    if (sitting.front()->exclusive && incumbent_ != nullptr &&
        !incumbent_->launcher().ever_stopped()) {
      stop_incumbent();
    }
    if (!run_sitting(servers)) {
      return;
    }
  }
}

void Trial::run() {
  const bool undisturbed = stage_.attempt([&] { try_candidate(); });
  stage_.recorder.wind_down();
  if (caught_signal() != 0 && changed_host_) {
    stage_.progress.warn(
        "interrupted: putting everything back first, which a second signal will not stop");
  }
  enter("restore");
  for (Server& server : servers_) {
    stage_.attempt([&] { stop(server); });
  }
  if (incumbent_ != nullptr && incumbent_->is_up() && (undisturbed || changed_host_)) {
    incumbent_down_ = !restore(stage_, *incumbent_);
  }
  for (Server& server : servers_) {
    server.launcher().keep_log();
  }
}

std::string Trial::advice() {
  return advice_on(*incumbent_, incumbent_down_, stage_.loaded.folder);
}

}  // namespace qualify::runner
