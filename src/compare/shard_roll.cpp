#include "shard_roll.hpp"

#include <nlohmann/json.hpp>

#include "qualify/base/errors.hpp"

namespace qualify::compare {

void use_run(const fs::path& bundle, const std::function<void(const decide::StoredRun&)>& use) {
  try {
    use(decide::StoredRun(bundle));
  } catch (const VerifyError& error) {
    throw VerifyError("in {}\n{}", bundle.string(), error.what());
  }
}

std::string of_part(const NamedRun& source, std::size_t index, const std::string& why) {
  const bool numbered = source.parts.size() > 1 && !source.parts[index].state.empty();
  return numbered ? fmt::format("shard {} of {}: {}", index + 1, source.parts.size(), why) : why;
}

void ShardRoll::add(const decide::StoredRun& run) {
  std::optional<steps::Shard> first;
  std::string split_steps = std::to_string(run.plan.campaign.seed);
  for (const campaign::Step& step : run.plan.campaign.steps) {
    if (!steps::can_be_split(step)) {
      continue;
    }
    first = first.value_or(steps::shard_of(step.settings));
    if (steps::shard_of(step.settings) != first) {
      conflict_ = "its steps are not all split alike";
    }
    Json settings = step.settings.json();
    settings.erase("shard");
    split_steps += settings.dump();
    for (const std::string& profile : step.profiles) {
      split_steps += profile;
      if (auto acceptance = acceptance_of(run, step, profile)) {
        add_acceptance({step.id, profile}, std::move(*acceptance));
      }
    }
  }
  const steps::Shard shard = first.value_or(steps::Shard());
  if (!numbers_.empty() && shard.is_whole() && count_ == 1) {
    throw InputError("{} holds several runs, not the shards of one; name each bundle by itself",
                     run.bundle.folder().parent_path().string());
  }
  if (!numbers_.empty() && (shard.count != count_ || split_steps != steps_)) {
    conflict_ = "its shards are not of one set";
  } else if (!numbers_.insert(shard.number).second) {
    conflict_ = fmt::format("shard {} of {} is there twice", shard.number, shard.count);
  }
  count_ = shard.count;
  steps_ = std::move(split_steps);
}

// Each shard has other prompts, and a server may load more libraries for some of them.
void ShardRoll::add_acceptance(const decide::StepAndProfile& key, Acceptance acceptance) {
  Acceptance& pooled = acceptances_.emplace(key, acceptance).first->second;
  if (libraries_nest(pooled, acceptance)) {
    const bool more = acceptance.libraries.size() > pooled.libraries.size();
    acceptance.libraries = pooled.libraries = (more ? acceptance : pooled).libraries;
  }
  pooled.observed = pooled.observed && acceptance.observed;
  const auto fields = mapped(differences(pooled, acceptance), &FieldDifference::field);
  if (!fields.empty()) {
    conflict_ =
        fmt::format("the acceptance hashes of its shards differ, in: {}", fmt::join(fields, ", "));
  }
}

std::string ShardRoll::gap() const {
  for (std::size_t number = 1; number <= count_; ++number) {
    if (!numbers_.contains(number)) {
      return fmt::format("shard {} of {} is missing", number, count_);
    }
  }
  return "";
}

std::optional<Acceptance> ShardRoll::acceptance(const std::string& step,
                                                const std::string& profile) const {
  const auto found = acceptances_.find({step, profile});
  return found == acceptances_.end() || !conflict_.empty() ? std::nullopt
                                                           : std::optional(found->second);
}

}  // namespace qualify::compare
