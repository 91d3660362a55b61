#include "pair_rows.hpp"
#include "qualify/base/basics.hpp"
#include "qualify/base/errors.hpp"
#include "qualify/base/text.hpp"
#include "qualify/decide/decide.hpp"
#include "qualify/decide/stored_run.hpp"
#include "shard_roll.hpp"

namespace qualify::compare {
namespace {

using steps::ReplayRow;
using steps::RowKey;

// Why none of the profile's answers can be believed; empty if they can.
std::string why_unfit(const decide::StoredRun& run, const std::string& profile) {
  const decide::Timeline& timeline = run.timeline;
  if (timeline.end && timeline.end->signal != 0) {
    return fmt::format("the run was interrupted by signal {}", timeline.end->signal);
  }
  if (!run.bundle.seal_sha256() || !timeline.end || timeline.reopenings > 0) {
    return "the run has no final seal: it was killed, or is still going";
  }
  const bundle::Identity* before = timeline.identity(profile, bundle::moment::before);
  const bundle::Identity* after = timeline.identity(profile, bundle::moment::after);
  if (before == nullptr || after == nullptr) {
    return timeline.failures.empty()
               ? "the trial ended before this profile had answered"
               : fmt::format("the trial ended early: {} {}", timeline.failures.front().profile,
                             timeline.failures.front().message);
  }
  if (!before->unbound.empty() &&
      (before->contradicted || !run.plan.campaign.declared_identity_suffices)) {
    return "its answers cannot be tied to a process: " + before->unbound;
  }
  if (const auto changes = decide::changes_during_the_run(timeline, profile, *before);
      !changes.empty()) {
    return fmt::format("its server changed during the run: {}", fmt::join(changes, "; "));
  }
  return "";
}

class RunReader {
 public:
  explicit RunReader(const NamedRun& source) : result_{source} {}

  void add_absence(const std::string& why) {
    result_.bindings.emplace_back();
    note_cause(why);
  }

  void add(const decide::StoredRun& run) {
    roll_.add(run);
    result_.of_another_build = result_.of_another_build || !run.is_of_this_build();
    result_.bindings.push_back({run.bundle.plan_sha256(), run.bundle.seal_sha256().value_or(""),
                                run.bundle.signer().id()});
    for (const SetPlace& place : sets_of(run.plan.campaign, result_.source.profile)) {
      const campaign::Step& step = *place.step;
      if (run.withholds(step)) {
        throw InputError("{} is a published copy that withholds the step {}; compare the original",
                         result_.source.name, step.id);
      }
      Set& set = result_.sets[place.name];
      const std::string unfit = why_unfit(run, place.profile);
      const std::string shortfall = unfit.empty() ? add_rows(run, place, set) : unfit;
      note_cause(shortfall);
      if (!planned_.contains(place.name) && step.misfit.empty() &&
          (!shortfall.empty() || !steps::shard_of(step.settings).is_whole())) {
        planned_[place.name] = steps::planned_rows(step, run.plan.inputs);
      }
      set.acceptance = roll_.acceptance(step.id, place.profile);
    }
  }

  ComparedRun finish(const std::optional<FanOut>& fan_out) && {
    if (fan_out && result_.sets.empty()) {
      planned_ = fan_out->planned;
    }
    if (!roll_.conflict().empty() || cause_.empty()) {
      cause_ = roll_.conflict().empty() ? roll_.gap() : roll_.conflict();
    }
    for (auto& [step, keys] : planned_) {
      fill_gaps(result_.sets[step], keys);
    }
    for (auto& [step, set] : result_.sets) {
      std::ranges::sort(set.rows, comes_before);
    }
    return std::move(result_);
  }

 private:
  void note_cause(const std::string& why) {
    const std::string cause = of_part(result_.source, result_.bindings.size() - 1, why);
    if (!why.empty() && !contains(cause_, cause)) {
      cause_ += cause_.empty() ? cause : "; " + cause;
    }
  }

  // Returns why rows are left out, if any are.
  static std::string add_rows(const decide::StoredRun& run, const SetPlace& place, Set& set) {
    const auto keep = [&](const steps::Attempt& attempt) {
      set.rows.push_back(steps::replay_row(attempt));
    };
    // Another build's rows are as it sealed them, so that a signed comparison keeps its result.
    const std::optional<steps::Outcome> outcome =
        (run.is_of_this_build() ? decide::regrade : decide::read_attempts)(run, *place.step,
                                                                           place.profile, keep);
    if (!outcome && run.receipt(*place.step, place.profile) != nullptr) {
      throw InputError(
          "{} has no sealed grades, and this build cannot grade its step {}; use version {}",
          run.bundle.folder().string(), place.step->id, run.bundle.version());
    }
    if (run.plan.run.smoke) {
      return "this is a smoke run";
    }
    return outcome && outcome->finished ? outcome->cut_short : "the trial ended before this row";
  }

  void fill_gaps(Set& set, const std::vector<RowKey>& keys) const {
    if (!roll_.conflict().empty()) {
      set.rows.clear();
    }
    std::set<RowKey> present;
    for (const ReplayRow& row : set.rows) {
      present.insert(row.key);
    }
    for (const RowKey& key : keys) {
      if (!present.contains(key)) {
        set.rows.push_back({.key = key, .problem = cause_});
      }
    }
  }

  ComparedRun result_;
  ShardRoll roll_;
  std::map<std::string, std::vector<RowKey>> planned_;  // of the sets that may have gaps
  std::string cause_;
};

// Each shard is judged as if it had itself asked every case. So the gates see the whole set, and
// the other steps, the identities and the restoration must hold in every shard.

// Gives each shard's grades the outcomes of all. Returns why they do not count together, if so.
std::string pool_shards(const NamedRun& source, std::vector<decide::Grades>& grades) {
  ShardRoll roll;
  std::map<decide::StepAndProfile, std::vector<steps::Outcome>> shares;
  for (const Part& part : source.parts) {
    use_run(part.bundle, [&](const decide::StoredRun& run) {
      roll.add(run);
      decide::Outcomes& outcomes = grades.emplace_back(audited_grades(run)).outcomes;
      for (const campaign::Step& step : run.plan.campaign.steps) {
        if (steps::shard_of(step.settings).is_whole()) {
          continue;
        }
        for (const std::string& profile : step.profiles) {
          shares[{step.id, profile}].push_back(value_in(outcomes, {step.id, profile}));
        }
      }
    });
  }
  if (source.parts.size() == 1 || !roll.conflict().empty()) {
    return source.parts.size() == 1 ? "" : roll.conflict();
  }
  for (const auto& [key, all] : shares) {
    const steps::Outcome pooled = steps::pool_outcomes(all);
    for (decide::Grades& one : grades) {
      one.outcomes[key] = pooled;
      one.pooled = true;
    }
  }
  return roll.gap();
}

decide::Decision decide_shard(const Part& part, decide::Grades grades) {
  decide::Decision decision;
  use_run(part.bundle,
          [&](const decide::StoredRun& run) { decision = decide::decide(run, std::move(grades)); });
  return decision;
}

// Fills in `decision`, or `undecided`. Shards are judged together, by their pooled outcomes.
void decide_run(ComparedRun& run) {
  const NamedRun& source = run.source;
  for (std::size_t index = 0; index < source.parts.size() && run.undecided.empty(); ++index) {
    if (const std::string& absence = source.parts[index].absence; !absence.empty()) {
      run.undecided = of_part(source, index, absence);
    }
  }
  std::vector<decide::Grades> grades;
  if (run.undecided.empty()) {
    run.undecided = pool_shards(source, grades);
  }
  if (!run.undecided.empty()) {
    return;
  }
  run.decision = decide_shard(source.parts.front(), std::move(grades.front()));
  std::set<std::string> known;
  for (const decide::Finding& reason : run.decision->reasons) {
    known.insert(reason.step + reason.message);
  }
  for (std::size_t index = 1; index < source.parts.size(); ++index) {
    for (decide::Finding& reason :
         decide_shard(source.parts[index], std::move(grades[index])).reasons) {
      if (known.insert(reason.step + reason.message).second) {
        reason.message = of_part(source, index, reason.message);
        run.decision->reasons.push_back(std::move(reason));
      }
    }
  }
}

}  // namespace

ComparedRun read_run(const NamedRun& source, const Request& request,
                     const std::vector<bundle::PublicKey>& trusted) {
  RunReader reader(source);
  for (const Part& part : source.parts) {
    if (!part.absence.empty()) {
      reader.add_absence(part.absence);
      continue;
    }
    use_run(part.bundle, [&](const decide::StoredRun& run) {
      run.require_trusted(trusted);
      reader.add(run);
    });
  }
  ComparedRun run = std::move(reader).finish(request.fan_out);
  if (request.fan_out) {
    decide_run(run);
  } else if (run.sets.empty()) {
    throw InputError(
        "{} has no replay step on a profile called {}", source.name,
        in_quotes(source.profile) + "; to compare any other steps, use `qualify run --baseline`");
  }
  return run;
}

}  // namespace qualify::compare
