// Grades stored observations by feeding them to the machine that asked for them.
#include <cmath>

#include "qualify/base/errors.hpp"
#include "qualify/bundle/layout.hpp"
#include "qualify/steps/kind.hpp"
#include "stored.hpp"

namespace qualify::decide {
namespace {

using OutcomeByProfile = std::map<std::string, steps::Outcome>;

// This build's step does not ask for what the bundle holds.
class ReplayFailed : public VerifyError {
 public:
  ReplayFailed(const campaign::Step& step, const std::string& profile, const std::string& problem)
      : VerifyError(step.text_home() + bundle::layout::observations(step.id, profile) + ": " +
                    problem) {}
};

constexpr const char* asks_for_more = "the step asks for more than these observations";

// Returns how many actions the machine asked for.
std::uint64_t run_on(steps::StepMachine& machine) {
  while (machine.paused()) {
    machine.resume();
  }
  return machine.take_actions().size();
}

// Whether the step came to its end, as far as the run says outside the step's grades.
bool is_known_to_have_finished(const StoredRun& run, const bundle::Receipt& receipt) {
  const Timeline& timeline = run.timeline;
  const StepResult* sealed = run.sealed_result(receipt.step, receipt.profile);
  const bool checked_afterwards =
      run.sealed_decision &&
      run.sealed_decision->restoration.value_or(Restoration()).functional != Status::not_run;
  return (sealed != nullptr && sealed->complete) ||
         (receipt.step == campaign::baseline_step &&
          timeline.snapshot(bundle::moment::before) != nullptr) ||
         (receipt.step == campaign::restored_step && checked_afterwards) ||
         (timeline.end && timeline.end->signal == 0 && timeline.failures.empty() &&
          timeline.handovers == 0);
}

// A fault of the files throws VerifyError whichever build made them, so all of them are read.
// `incumbent` is its outcome in this step, or null.
steps::Outcome replay(const StoredRun& run, const campaign::Step& step,
                      const bundle::Receipt& receipt, const steps::Outcome* incumbent,
                      const steps::AttemptSink& sink) {
  std::string problem =
      step.misfit.empty() ? "" : "the plan has a step that makes no sense: " + step.misfit;
  std::optional<steps::StepMachine> machine;
  std::uint64_t asked = 0;
  const auto go_on = [&](const std::function<void()>& work) {
    try {
      if (problem.empty()) {
        work();
        asked += run_on(*machine);
      }
    } catch (const std::system_error&) {
      throw;
    } catch (const std::bad_alloc&) {
      throw;
    } catch (const std::exception& error) {
      problem = error.what();
    }
  };
  steps::Context context{&run.plan, &step};
  if (!step.is_pre_weight()) {
    context = steps::context_of(
        run.plan, step, *run.plan.campaign.profile(receipt.profile), *run.identity_behind(receipt),
        run.timeline.identity(campaign::incumbent_name, bundle::moment::before),
        step.follows_incumbent(receipt.profile) ? incumbent : nullptr);
  }
  go_on([&] { machine.emplace(context, sink); });
  run.bundle.use_observations(receipt, [&](const Json& fields) {
    go_on([&] { machine->observe(steps::observation_from_json(fields)); });
  });
  if (problem.empty() && run.timeline.actions_begun(receipt) > asked) {
    problem = fmt::format("the step asks for {} actions, but the journal shows more begun", asked);
  } else if (problem.empty() && !machine->finished() && is_known_to_have_finished(run, receipt)) {
    problem = asks_for_more;
  }
  if (!problem.empty()) {
    throw ReplayFailed(step, receipt.profile, problem);
  }
  return machine->outcome();
}

void pair_with_incumbent(const StoredRun& run, const campaign::Step& step,
                         OutcomeByProfile& outcomes) {
  const auto incumbent = outcomes.find(campaign::incumbent_name);
  const auto compare = steps::kind_of(step).compare;
  for (auto& [profile, outcome] : outcomes) {
    if (!outcome.complete()) {
      outcome.planned_attempts = steps::workload_of(step, run.plan.inputs).attempts;
    } else if (compare != nullptr && incumbent != outcomes.end() && profile != incumbent->first &&
               incumbent->second.complete()) {
      outcome.paired = compare(step.settings, outcome, incumbent->second);
    }
  }
}

bool are_alike(const std::map<std::string, steps::Measure>& sealed,
               const std::map<std::string, steps::Measure>& today) {
  const auto same = [](std::optional<double> then, std::optional<double> now) {
    // JSON has no infinity, so one is read back as no number.
    return then == now || (!std::isfinite(then.value_or(NAN)) && !std::isfinite(now.value_or(NAN)));
  };
  const auto same_sample = [&](const auto& then, const auto& now) {
    return then.first == now.first && same(then.second.amount, now.second.amount) &&
           same(then.second.weight, now.second.weight);
  };
  return std::ranges::all_of(sealed, [&](const auto& entry) {
    const auto& [name, then] = entry;
    const auto now = today.find(name);
    return now != today.end() && same(then.value, now->second.value) &&
           now->second.doubt.empty() == then.doubt.empty() &&
           now->second.launches == then.launches &&
           (!then.samples ||
            (now->second.samples &&
             std::ranges::equal(*then.samples, *now->second.samples, same_sample)));
  });
}

std::string other_verdicts(std::size_t passes, std::size_t attempts, const steps::Outcome& today) {
  return fmt::format(
      "the verdicts differ: {} of {} attempts passed when sealed, and {} of {} do today", passes,
      attempts, today.passes(), today.attempts());
}

// Empty if they do not. Words may change, and today's grades may have more figures.
std::string how_they_differ(const steps::Outcome& sealed, const steps::Outcome& today) {
  const auto alike = [](const steps::Verdict& one, const steps::Verdict& other) {
    return one.id == other.id &&
           (one.failure ? other.failure && one.failure->cause == other.failure->cause &&
                              one.failure->layer == other.failure->layer
                        : !other.failure);
  };
  if (sealed.passes() != today.passes() ||
      !std::ranges::equal(sealed.verdicts, today.verdicts, alike)) {
    return other_verdicts(sealed.passes(), sealed.attempts(), today);
  }
  if (!are_alike(sealed.measures, today.measures) ||
      !are_alike(sealed.paired.measures, today.paired.measures)) {
    return "the figures differ from the sealed ones";
  }
  const auto conclusions = [](const steps::Outcome& one) {
    return std::tuple(one.complete(), one.no_samples.empty(), one.established, one.unsupported,
                      one.paired.misses.size(), one.paired.impossible.empty());
  };
  return conclusions(sealed) == conclusions(today) ? ""
                                                   : "the conclusions differ from the sealed ones";
}

class Grader {
 public:
  enum class Purpose { read, audit, write };

  Grader(const StoredRun& run, Purpose purpose, SinkFor sink_for = {})
      : run_(run), purpose_(purpose), sink_for_(std::move(sink_for)) {}

  Grades grade() && {
    for (const campaign::Step* step : run_.plan.campaign.all_steps()) {
      OutcomeByProfile outcomes = grade(*step);
      for (auto& [profile, outcome] : outcomes) {
        outcome.kept.reset();
        grades_.outcomes[{step->id, profile}] = std::move(outcome);
      }
    }
    return std::move(grades_);
  }

 private:
  // All of a step's profiles are graded by one build, so that like is set beside like.
  OutcomeByProfile grade(const campaign::Step& step) {
    std::vector<const bundle::Receipt*> receipts;
    for (const std::string& profile : step.profiles) {
      if (const bundle::Receipt* receipt = run_.receipt(step, profile)) {
        receipts.insert(profile == campaign::incumbent_name ? receipts.begin() : receipts.end(),
                        receipt);
      }
    }
    if (std::optional<OutcomeByProfile> sealed;
        receipts.empty() || (purpose_ == Purpose::read && (sealed = read_sealed(receipts)))) {
      return std::move(sealed).value_or(OutcomeByProfile());
    }
    if (!run_.withholds(step)) {
      try {
        return replay_all(step, receipts);
      } catch (const ReplayFailed&) {
        if (run_.is_of_this_build()) {
          throw;
        }
      }
    }
    if (purpose_ == Purpose::write) {
      fs::remove_all(run_.bundle.folder() / bundle::layout::grades(step.id, ""));
      fs::remove_all(run_.bundle.folder() / step.text_home() /
                     bundle::layout::details(step.id, ""));
    }
    if (run_.plan.changed_steps.contains(step.id)) {
      throw InputError(
          fmt::format("this build cannot grade the step {} again; leave it out of the policy, or "
                      "use version {}",
                      step.id, run_.bundle.version()));
    }
    grades_.not_regraded.push_back(step.id);
    std::optional<OutcomeByProfile> sealed = read_sealed(receipts);
    if (!sealed) {
      grades_.ungraded.insert(step.id);
    }
    return std::move(sealed).value_or(OutcomeByProfile());
  }

  std::optional<OutcomeByProfile> read_sealed(
      const std::vector<const bundle::Receipt*>& receipts) const {
    OutcomeByProfile outcomes;
    for (const bundle::Receipt* receipt : receipts) {
      std::optional<steps::Outcome> outcome =
          read_sealed_grades(run_.bundle, receipt->step, receipt->profile,
                             sink_for_ ? sink_for_(receipt->step, receipt->profile) : nullptr);
      if (!outcome) {
        return std::nullopt;
      }
      outcomes[receipt->profile] = std::move(*outcome);
    }
    return outcomes;
  }

  OutcomeByProfile replay_all(const campaign::Step& step,
                              const std::vector<const bundle::Receipt*>& receipts) {
    OutcomeByProfile outcomes;
    const auto incumbent = [&] { return find_in(outcomes, campaign::incumbent_name); };
    std::map<std::string, GradesWriter> writers;
    for (const bundle::Receipt* receipt : receipts) {
      steps::AttemptSink sink;
      if (purpose_ == Purpose::write) {
        GradesWriter& writer =
            writers.try_emplace(receipt->profile, run_.bundle.folder(), step, receipt->profile)
                .first->second;
        sink = [&writer](const steps::Attempt& attempt) { writer.add(attempt); };
      }
      outcomes[receipt->profile] = replay(run_, step, *receipt, incumbent(), sink);
    }
    pair_with_incumbent(run_, step, outcomes);
    for (auto& [profile, writer] : writers) {
      writer.finish(outcomes[profile]);
    }
    Findings differences;
    for (const auto& [profile, outcome] : outcomes) {
      if (const std::string how = difference_from_sealed(step, profile, outcome); !how.empty()) {
        // One build grades the same observations alike, so its own grades can only have been
        // edited.
        (run_.is_of_this_build() ? differences.reasons : differences.notes)
            .push_back({reason::grades_differ, step.id, Attribution::unattributed,
                        fmt::format("on {}, {}; today's grades count", profile, how)});
      }
    }
    grades_.differences.add(differences);
    audit_inputs(step);
    // Only now, since a sink must not see half of a replay.
    for (const bundle::Receipt* receipt : receipts) {
      if (sink_for_) {
        replay(run_, step, *receipt, incumbent(), sink_for_(step.id, receipt->profile));
      }
    }
    return outcomes;
  }

  std::string difference_from_sealed(const campaign::Step& step, const std::string& profile,
                                     const steps::Outcome& today) const {
    if (const auto sealed = read_sealed_grades(run_.bundle, step.id, profile)) {
      if (sealed->finished && !today.finished) {
        throw ReplayFailed(step, profile, asks_for_more);
      }
      return how_they_differ(*sealed, today);
    }
    const StepResult* then = run_.sealed_result(step.id, profile);
    return then == nullptr || then->passes == today.passes()
               ? ""
               : other_verdicts(then->passes, then->attempts, today);
  }

  // Where another build made an input from a file that this one reads otherwise, the input stands.
  void audit_inputs(const campaign::Step& step) {
    const steps::Kind& kind = steps::kind_of(step);
    if (kind.audit_inputs != nullptr && audited_kinds_.insert(&kind).second) {
      input_problems_.merge(kind.audit_inputs(run_.plan, run_.bundle));
    }
    if (const auto problem = input_problems_.find(step.id); problem != input_problems_.end()) {
      if (run_.is_of_this_build()) {
        throw VerifyError(problem->second);
      }
      grades_.not_regraded.push_back(step.id);
    }
  }

  const StoredRun& run_;
  Purpose purpose_;
  SinkFor sink_for_;
  Grades grades_;
  std::set<const steps::Kind*> audited_kinds_;
  std::map<std::string, std::string> input_problems_;  // by step
};

}  // namespace

Grades audited_grades(const StoredRun& run) {
  return Grader(run, Grader::Purpose::audit).grade();
}

Grades sealed_grades(const StoredRun& run, const SinkFor& sink_for) {
  return Grader(run, Grader::Purpose::read, sink_for).grade();
}

Grades write_grades(const StoredRun& run) {
  return Grader(run, Grader::Purpose::write).grade();
}

std::optional<steps::Outcome> regrade(const StoredRun& run, const campaign::Step& step,
                                      const std::string& profile, const steps::AttemptSink& sink) {
  const bundle::Receipt* receipt = run.receipt(step, profile);
  if (receipt == nullptr) {
    return std::nullopt;
  }
  const std::optional<steps::Outcome> incumbent =
      step.follows_incumbent(profile) ? regrade(run, step, campaign::incumbent_name) : std::nullopt;
  return replay(run, step, *receipt, incumbent ? &*incumbent : nullptr, sink);
}

std::optional<steps::Outcome> read_attempts(const StoredRun& run, const campaign::Step& step,
                                            const std::string& profile,
                                            const steps::AttemptSink& sink) {
  if (auto sealed = read_sealed_grades(run.bundle, step.id, profile, sink);
      sealed || run.withholds(step)) {
    return sealed;
  }
  try {
    regrade(run, step, profile);  // first with no sink, which must not see half of a replay
  } catch (const ReplayFailed&) {
    if (run.is_of_this_build()) {
      throw;
    }
    return std::nullopt;
  }
  return regrade(run, step, profile, sink);
}

}  // namespace qualify::decide
