// Each shard is judged as if it had itself asked every case. So the gates see the whole set, and
// the other steps, the identities and the restoration must hold in every shard.
#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "qualify/decide/decide.hpp"
#include "shard_roll.hpp"

namespace qualify::compare {
namespace {

using Outcomes = std::map<decide::StepAndProfile, steps::Outcome>;

// Returns why the shards do not count together, if they do not.
std::string pool_shards(const NamedRun& source, Outcomes& pooled) {
  ShardRoll roll;
  std::map<decide::StepAndProfile, std::vector<steps::Outcome>> outcomes;
  for (const Part& part : source.parts) {
    use_run(part.bundle, [&](const decide::StoredRun& run) {
      roll.add(run);
      for (const campaign::Step& step : run.plan.campaign.steps) {
        if (steps::shard_of(step.settings).is_whole()) {
          continue;
        }
        for (const std::string& profile : step.profiles) {
          outcomes[{step.id, profile}].push_back(
              decide::regrade_share(run, step, profile).value_or(steps::Outcome()));
        }
      }
    });
  }
  for (const auto& [key, shards] : outcomes) {
    pooled[key] = steps::pool_outcomes(shards);
  }
  return roll.conflict().empty() ? roll.gap() : roll.conflict();
}

decide::Decision decide_shard(const Part& part, const Outcomes& pooled) {
  decide::Decision decision;
  use_run(part.bundle, [&](decide::StoredRun& run) {
    run.pooled = pooled;
    decision = decide::decide(run);
  });
  // What a shard stored is about its own share.
  if (!pooled.empty()) {
    std::erase_if(decision.notes, [](const decide::Finding& note) {
      return note.code == "stored_decision_differs";
    });
  }
  return decision;
}

}  // namespace

void decide_run(ComparedRun& run) {
  const NamedRun& source = run.source;
  for (std::size_t index = 0; index < source.parts.size() && run.undecided.empty(); ++index) {
    if (const std::string& absence = source.parts[index].absence; !absence.empty()) {
      run.undecided = of_part(source, index, absence);
    }
  }
  Outcomes pooled;
  if (run.undecided.empty() && source.parts.size() > 1) {
    run.undecided = pool_shards(source, pooled);
  }
  if (!run.undecided.empty()) {
    return;
  }
  run.decision = decide_shard(source.parts.front(), pooled);
  std::set<std::string> known;
  for (const decide::Finding& reason : run.decision->reasons) {
    known.insert(reason.step + reason.message);
  }
  for (std::size_t index = 1; index < source.parts.size(); ++index) {
    for (decide::Finding& reason : decide_shard(source.parts[index], pooled).reasons) {
      if (known.insert(reason.step + reason.message).second) {
        reason.message = of_part(source, index, reason.message);
        run.decision->reasons.push_back(std::move(reason));
      }
    }
  }
}

}  // namespace qualify::compare
