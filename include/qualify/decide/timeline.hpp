// What a bundle's journal says happened, with the files that it names. A run that is resumed has
// several spells: the findings of its probes add up over them, and its ending is that of the last.
#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "qualify/bundle/bundle.hpp"
#include "qualify/bundle/identity.hpp"
#include "qualify/bundle/records.hpp"
#include "qualify/bundle/snapshot.hpp"
#include "qualify/campaign/plan.hpp"

namespace qualify::decide {

using StepAndProfile = std::pair<std::string, std::string>;

// The end of a spell that another followed.
struct Interruption {
  int signal = 0;
  std::vector<bundle::FailureObserved> failures;  // those that a new spell may get past
  std::string resumed_at;
  bool restoration_failed = false;
};

// A step that was run in more than one spell.
struct Split {
  std::uint64_t repeated_actions = 0;  // begun in one, with no result, and begun again in the next
};

struct Timeline {
  // Both by profile and moment. An `after` is there only if no probe has followed it.
  std::map<std::pair<std::string, std::string>, bundle::Identity> identities;
  std::map<std::pair<std::string, std::string>, bundle::StateObserved> states;
  // By profile: what was seen of it in later spells, and any `after` that probes have followed.
  std::map<std::string, std::vector<bundle::Identity>> other_looks;
  std::set<std::string> restarted;  // profiles whose port changed hands within a spell
  std::map<std::string, std::vector<bundle::MemorySeries>> memory;
  std::map<std::string, bundle::StartupObserved> startups;
  std::vector<bundle::PageCacheReclaimed> reclaims;
  std::map<std::string, bundle::Snapshot> snapshots;  // by moment
  std::int64_t oom_kills = 0;                         // between snapshots
  std::map<std::string, std::string> owners;          // by role

  std::map<StepAndProfile, bundle::Receipt> receipts;
  std::map<StepAndProfile, std::uint64_t> actions_started;
  std::set<StepAndProfile> owed_receipts;  // for actions begun since the last one
  std::map<StepAndProfile, Split> splits;

  std::vector<bundle::ChangeIntended> changes;
  std::map<std::pair<std::string, std::string>, double> change_seconds;  // by profile and change
  std::vector<bundle::TrialEnded> endings;
  bool switched = false;
  bool changed_in_last_spell = false;
  bool incumbent_stopped_in_last_spell = false;
  std::vector<bundle::ChangeEnded> failed_changes;
  bool incumbent_closed = false;  // it may have been taken out of its router, and was not put back
  std::vector<bundle::FailureObserved> failures;
  std::vector<Interruption> interruptions;
  int reopenings = 0;  // in the last spell, by a process that took over from a killed one
  int handovers = 0;   // to any other process, in all spells
  std::optional<bundle::RunEnded> end;

  std::uint64_t actions_begun(const bundle::Receipt& receipt) const;
  // Whether a break cost another profile several requests at once, which lowers its rates.
  bool split_flatters_candidate(const std::string& step, const std::string& profile) const;
  // Null where there was no such observation.
  const bundle::Identity* identity(const std::string& profile, const std::string& moment) const;
  const bundle::StateObserved* state(const std::string& profile, const std::string& moment) const;
  const bundle::Snapshot* snapshot(const std::string& moment) const;
};

Timeline read_timeline(const bundle::Bundle& bundle);

// Whether the failure came of when or where the run was made, and says nothing of any profile.
bool is_circumstantial(const bundle::FailureObserved& failure);

// Whether the run was only cut short: by a signal or a circumstance, and by no failure of its own.
bool can_be_resumed(const campaign::Campaign& campaign, const Timeline& timeline);

// For a switch that has ended: a sentence on which of the two serves.
std::string outcome_of_switch(const campaign::RunFacts& facts, const Timeline& timeline);

// How the profile's server came to differ from the first look at it.
std::vector<std::string> changes_during_the_run(const Timeline& timeline,
                                                const std::string& profile,
                                                const bundle::Identity& before);

}  // namespace qualify::decide
