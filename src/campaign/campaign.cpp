#include "qualify/campaign/campaign.hpp"

#include <algorithm>

namespace qualify::campaign {

const StepKind* find_kind(const StepKinds& kinds, std::string_view name) {
  const auto found = std::ranges::find(kinds, name, &StepKind::name);
  return found == kinds.end() ? nullptr : *found;
}

bool Step::runs_on(std::string_view profile) const {
  return std::ranges::find(profiles, profile) != profiles.end();
}

const Profile* Campaign::profile(std::string_view profile_name) const {
  const auto found = std::ranges::find(profiles, profile_name, &Profile::name);
  return found == profiles.end() ? nullptr : &*found;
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
  return all;
}

std::vector<std::vector<const Profile*>> sittings(const Campaign& campaign) {
  std::vector<std::vector<const Profile*>> groups(1);
  for (const Profile& profile : campaign.profiles) {
    if (profile.exclusive) {
      groups.push_back({&profile});
    } else {
      groups.front().push_back(&profile);
    }
  }
  return groups;
}

}  // namespace qualify::campaign
