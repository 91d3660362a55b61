// What a bundle's journal says happened, with the files that it names.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "qualify/evidence/bundle.hpp"
#include "qualify/evidence/identity.hpp"
#include "qualify/evidence/memory.hpp"

namespace qualify::gate {

using StepAndProfile = std::pair<std::string, std::string>;

struct History {
  // Both by profile and moment.
  std::map<std::pair<std::string, std::string>, evidence::Identity> identities;
  std::map<std::pair<std::string, std::string>, evidence::StateObserved> states;
  std::map<std::string, std::vector<evidence::MemorySeries>> memory;
  std::map<StepAndProfile, evidence::Receipt> receipts;
  std::map<StepAndProfile, std::uint64_t> actions_started;
  std::vector<evidence::ChangeIntended> changes;
  std::vector<evidence::FailureObserved> failures;
  int reopenings = 0;  // by a process that took over from a killed one
  std::optional<evidence::RunEnded> end;

  // Null where there was no such observation.
  const evidence::Identity* identity(const std::string& profile, const std::string& moment) const;
  const evidence::StateObserved* state(const std::string& profile, const std::string& moment) const;
};

History read_history(const evidence::Bundle& bundle);

}  // namespace qualify::gate
