// Each shard is judged as if it had itself asked every case. So the gates see the whole set, and
// the other steps, the identities and the restoration must hold in every shard.
#include "qualify/decide/decide.hpp"
#include "shard_roll.hpp"

namespace qualify::compare {
namespace {

// Gives each shard's grades the outcomes of all. Returns why they do not count together, if so.
std::string pool_shards(const NamedRun& source, std::vector<decide::Grades>& grades) {
  ShardRoll roll;
  std::map<decide::StepAndProfile, std::vector<steps::Outcome>> shares;
  for (const Part& part : source.parts) {
    use_run(part.bundle, [&](const decide::StoredRun& run) {
      roll.add(run);
      decide::Outcomes& outcomes = grades.emplace_back(audited_grades(run)).outcomes;
      for (const campaign::Step& step : run.plan.campaign.steps) {
        for (const std::string& profile : step.profiles) {
          if (!steps::shard_of(step.settings).is_whole()) {
            const auto share = outcomes.find({step.id, profile});
            shares[{step.id, profile}].push_back(share == outcomes.end() ? steps::Outcome()
                                                                         : share->second);
          }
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

}  // namespace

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

}  // namespace qualify::compare
