// Bundles count as one run only if each is another shard of the same steps, on the same profiles.
#pragma once

#include <set>

#include "qualify/base/basics.hpp"
#include "qualify/compare/acceptance.hpp"
#include "qualify/compare/comparison.hpp"
#include "qualify/compare/request.hpp"
#include "qualify/steps/shard.hpp"

namespace qualify::compare {

// Names the bundle in a VerifyError, since there are several to choose from.
void use_run(const fs::path& bundle, const std::function<void(const decide::StoredRun&)>& use);

// "shard 2 of 4: WHY", or only the reason where the run is not split.
std::string of_part(const NamedRun& source, std::size_t index, const std::string& why);

class ShardRoll {
 public:
  void add(const decide::StoredRun& run);

  // Why those that were added do not count together; empty if they do.
  const std::string& conflict() const { return conflict_; }
  // Names a shard that was not added; empty if all were.
  std::string gap() const;
  // With every library that one of the shards has loaded.
  std::optional<Acceptance> acceptance(const std::string& step, const std::string& profile) const;

 private:
  void add_acceptance(const decide::StepAndProfile& key, Acceptance acceptance);

  std::size_t count_ = 1;
  std::set<std::size_t> numbers_;
  std::string steps_;
  std::map<decide::StepAndProfile, Acceptance> acceptances_;
  std::string conflict_;
};

// Verifies the source's bundles, and regrades their `replay` steps.
ComparedRun read_run(const NamedRun& source, const Request& request,
                     const std::vector<bundle::PublicKey>& trusted);

}  // namespace qualify::compare
