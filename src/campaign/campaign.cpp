#include "qualify/campaign/campaign.hpp"

#include <algorithm>

#include "qualify/base/basics.hpp"
#include "qualify/bundle/layout.hpp"

namespace qualify::campaign {

const StepKind* find_kind(const StepKinds& kinds, std::string_view name) {
  const auto found = std::ranges::find(kinds, name, &StepKind::name);
  return found == kinds.end() ? nullptr : *found;
}

std::vector<MetricKind> Step::metrics() const {
  return kind->metrics && misfit.empty() ? kind->metrics(settings) : std::vector<MetricKind>();
}

std::string Step::text_home() const {
  return has_users_text() ? bundle::layout::text_folder : "";
}

bool Step::runs_on(std::string_view profile) const {
  return has(profiles, profile);
}

const Profile* Campaign::profile(std::string_view profile_name) const {
  const auto found = std::ranges::find(profiles, profile_name, &Profile::name);
  return found == profiles.end() ? nullptr : &*found;
}

bool Campaign::gates_memory_in_use() const {
  return std::ranges::any_of(gates, [](const Gate& gate) {
    return gate.step() == memory_metrics && gate.metric != kv_tokens_metric;
  });
}

const Step* Campaign::step(std::string_view id) const {
  const std::vector<const Step*> all = all_steps();
  const auto found = std::ranges::find(all, id, &Step::id);
  return found == all.end() ? nullptr : *found;
}

std::vector<const Step*> Campaign::all_steps() const {
  std::vector<const Step*> all;
  if (baseline) {
    all.push_back(&*baseline);
  }
  for (const Step& one : steps) {
    all.push_back(&one);
  }
  if (restored) {
    all.push_back(&*restored);
  }
  for (const Step& one : repeats) {
    all.push_back(&one);
  }
  return all;
}

std::vector<std::string> Campaign::variants() const {
  std::vector<std::string> names;
  for (const Profile& one : profiles) {
    if (one.variant) {
      names.push_back(one.name);
    }
  }
  return names;
}

void set_budget(Campaign& campaign, std::optional<double> seconds) {
  campaign.budget = seconds;
  campaign.repeats.clear();
  const bool serves_later = std::ranges::any_of(campaign.profiles, [](const Profile& one) {
    return one.role == Role::candidate && (one.exclusive || one.variant);
  });
  for (Step& step : campaign.steps) {
    step.goes_by_rounds = step.kind->goes_by_rounds && step.kind->goes_by_rounds(campaign, step);
    if (step.goes_by_rounds && serves_later && step.runs_on(incumbent_name) &&
        has(campaign.profiles, true,
            [](const Profile& one) { return one.role == Role::incumbent && one.serves(); })) {
      Step& repeat = campaign.repeats.emplace_back(step);
      repeat.id = repeat_prefix + step.id;
      repeat.profiles = {incumbent_name};
    }
  }
}

void remove_profile(Campaign& campaign, const std::string& name) {
  std::erase_if(campaign.profiles, [&](const Profile& one) { return one.name == name; });
  for (Step& step : campaign.steps) {
    std::erase(step.profiles, name);
  }
}

Campaign as_sole_candidate(Campaign campaign, const std::string& variant) {
  for (const std::string& name : campaign.variants()) {
    if (name != variant) {
      remove_profile(campaign, name);
    }
  }
  Profile& candidate = *std::ranges::find(campaign.profiles, variant, &Profile::name);
  candidate.name = candidate_name;
  candidate.variant.reset();
  for (Step& step : campaign.steps) {
    std::ranges::replace(step.profiles, variant, candidate.name);
  }
  return campaign;
}

std::vector<std::vector<const Profile*>> sittings(const Campaign& campaign) {
  std::vector<std::vector<const Profile*>> groups(1);
  for (const Profile& profile : campaign.profiles) {
    if (!profile.serves()) {
      continue;
    }
    if (profile.exclusive || profile.variant) {
      groups.push_back({&profile});
    } else {
      groups.front().push_back(&profile);
    }
  }
  // The incumbent stays up for as long as it can.
  std::stable_partition(groups.begin() + 1, groups.end(),
                        [](const auto& group) { return !group.front()->exclusive; });
  return groups;
}

}  // namespace qualify::campaign
