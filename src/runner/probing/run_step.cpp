#include <fmt/format.h>

#include <algorithm>
#include <list>

#include "qualify/base/text.hpp"
#include "qualify/decide/grades.hpp"
#include "qualify/kernels/gpu.hpp"
#include "qualify/steps/kinds.hpp"
#include "step_driver.hpp"

namespace qualify::runner {
namespace {

std::string title_of(const campaign::Step& step, const std::list<StepDriver>& drivers) {
  if (step.id.starts_with(campaign::repeat_prefix)) {
    return "Measuring incumbent again";
  }
  if (step.id.starts_with('_')) {
    return "Checking the answers of incumbent";
  }
  const auto names = mapped(drivers, &StepDriver::profile);
  return step.is_pre_weight() ? "Step " + step.id
                              : fmt::format("Step {} on {}", step.id, fmt::join(names, " and "));
}

// Once no profile can go on, the one whose turn is the earliest does.
void end_first_meeting(std::list<StepDriver>& drivers) {
  StepDriver* first = nullptr;
  steps::Disputes disputes;
  for (StepDriver& driver : drivers) {
    if (const steps::MeetAction* meeting = driver.meeting()) {
      first = first == nullptr || meeting->turn < first->meeting()->turn ? &driver : first;
      disputes.names.insert(meeting->disputed.begin(), meeting->disputed.end());
    } else if (!driver.outcome().finished) {
      return;
    }
  }
  if (first != nullptr) {
    first->end_meeting(std::move(disputes));
  }
}

const steps::Outcome* incumbents_outcome(RunContext& context, const campaign::Step& step,
                                         const std::list<StepDriver>& drivers) {
  if (!drivers.empty() && drivers.front().profile() == campaign::incumbent_name) {
    return &drivers.front().outcome();
  }
  return earlier_outcome(context, step);
}

std::string remark_on(const RunContext& context, const campaign::Step& step,
                      const std::list<StepDriver>& drivers) {
  std::vector<std::string> parts;
  if (const std::optional<double> left = context.budget.seconds_left();
      left && !context.recorder.winding_down()) {
    parts.push_back(duration_text(std::max(*left, 0.0)) + " of the budget left");
  }
  const auto gates =
      std::ranges::count_if(context.plan.campaign.gates, [&](const campaign::Gate& gate) {
        return gate.step() == step.id &&
               has(step.metrics(), gate.quantity(), &campaign::MetricKind::name);
      });
  for (const StepDriver& driver : drivers) {
    if (step.goes_by_rounds && gates > 0 &&
        context.plan.campaign.profile(driver.profile())->role == campaign::Role::candidate) {
      const std::vector<std::string>& decided = driver.outcome().decided;
      parts.push_back(fmt::format("{} of {} decided{}{}", decided.size(), plural(gates, "gate"),
                                  decided.empty() ? "" : ": ", joined(decided, ", ")));
    }
  }
  return joined(parts, "; ");
}

// A B, B A, A B: a steady drift in the machine's speed then favours neither.
void take_turns(std::list<StepDriver>& drivers, const std::function<void()>& on_tick) {
  const auto finished = [](const StepDriver& driver) { return driver.outcome().finished; };
  do {
    for (StepDriver& driver : drivers) {
      driver.take_turn(on_tick);
    }
    end_first_meeting(drivers);
    drivers.reverse();
  } while (!std::ranges::all_of(drivers, finished));
}

}  // namespace

const steps::Outcome* earlier_outcome(RunContext& context, const campaign::Step& step) {
  if (!context.oracles.contains(step.id) && context.earlier != nullptr) {
    if (auto outcome = decide::regrade(*context.earlier, step, campaign::incumbent_name)) {
      context.oracles[step.id] = std::move(*outcome);
    }
  }
  return find_in(context.oracles, step.id);
}

steps::Outcome run_step(RunContext& context, const campaign::Step& step,
                        const std::vector<Server*>& servers) {
  std::uint64_t attempts = 0;
  const auto count = [&attempts](const steps::Attempt&) { ++attempts; };
  std::list<StepDriver> drivers;
  if (step.is_pre_weight()) {
    drivers.emplace_back(context, step, nullptr, nullptr, count);
  }
  for (Server* server : servers) {
    if (step.runs_on(server->profile().name)) {
      const bool follows = step.follows_incumbent(server->profile().name);
      drivers.emplace_back(context, step, server,
                           follows ? incumbents_outcome(context, step, drivers) : nullptr, count);
    }
  }
  if (drivers.empty()) {
    return {};
  }

  context.progress.begin(title_of(step, drivers));
  const steps::Workload load = steps::workload_of(step, context.plan.inputs);
  const bool cut_to_a_few = context.plan.run.smoke && !step.is_pre_weight();
  const std::uint64_t total =
      (cut_to_a_few ? std::min(load.attempts, steps::smoke_attempts) : load.attempts) *
      drivers.size();
  const std::int64_t began_ms = context.recorder.now_ms();
  // A step that runs for a set time seldom makes all the attempts that it may.
  const auto show_progress = [&] {
    const double seconds = static_cast<double>(context.recorder.now_ms() - began_ms) / 1000;
    const double by_time = load.seconds > 0 && !cut_to_a_few
                               ? seconds / load.seconds * static_cast<double>(load.attempts)
                               : 0;
    context.progress.advance(std::max(attempts, static_cast<std::uint64_t>(by_time)),
                             step.goes_by_rounds ? 0 : total,
                             [&] { return remark_on(context, step, drivers); });
  };
  const auto close_all = [&] {
    // A server that starts later sizes its cache from the memory that is free.
    kernels::release_gpu();
    std::ranges::for_each(drivers, &StepDriver::close);
  };
  try {
    take_turns(drivers, show_progress);
    close_all();
  } catch (...) {
    context.recorder.wind_down();
    close_all();
    throw;
  }
  if (step.id == campaign::baseline_step) {
    context.baseline = drivers.front().outcome();
  }
  for (const StepDriver& driver : drivers) {
    if ((step.follows_incumbent(campaign::candidate_name) || context.plan.campaign.budget) &&
        driver.profile() == campaign::incumbent_name) {
      context.oracles[step.id] = driver.outcome();
    }
  }
  const auto candidate = std::ranges::find_if(drivers, [&](const StepDriver& driver) {
    return step.is_pre_weight() ||
           context.plan.campaign.profile(driver.profile())->role == campaign::Role::candidate;
  });
  return candidate == drivers.end() ? steps::Outcome{} : candidate->outcome();
}

}  // namespace qualify::runner
