// The one place where a verdict is made. It is a pure function of the bundle and these options.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "qualify/bundle/keys.hpp"
#include "qualify/decide/decision.hpp"
#include "qualify/decide/stored_run.hpp"

namespace qualify::decide {

struct Options {
  // If there are any, one of them must have signed the bundle.
  std::vector<bundle::PublicKey> trusted;
  // If given, the bundle must have run the campaign with this digest.
  std::optional<std::string> campaign_digest;
  // The run's campaign has been replaced by campaign::what_if().
  bool what_if = false;
  // For the runner alone, which stores the decision and then seals it with the rest.
  bool about_to_be_sealed = false;
};

// Throws VerifyError if the evidence does not hold together, or fails an option.
Decision decide(const StoredRun& run, const Options& options = {});

// Whether the candidate's outcome in a kernel step rules out a `promote`, whatever follows.
bool step_blocks(const campaign::Plan& plan, const campaign::Step& step, steps::Outcome outcome);

// Whether the run was only cut short: by a signal or a circumstance, and by no failure of its own.
bool can_be_resumed(const campaign::Campaign& campaign, const Timeline& timeline);

// Whether the step is about what builds up in one server, so that it cannot be resumed part-way.
bool must_be_unbroken(const campaign::Step& step);

// How the profile's server came to differ from the first look at it.
std::vector<std::string> changes_during_the_run(const Timeline& timeline,
                                                const std::string& profile,
                                                const bundle::Identity& before);
// Throws VerifyError if keys are named, and none of them signed the run.
void require_trusted(const StoredRun& run, const std::vector<bundle::PublicKey>& trusted);
}  // namespace qualify::decide
