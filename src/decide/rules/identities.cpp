// Evidence counts only for the server that really gave it, and only if that stayed the same.
#include <fmt/format.h>

#include "qualify/bundle/identity.hpp"
#include "rules.hpp"

namespace qualify::decide {
namespace {

namespace moment = bundle::moment;
using bundle::Identity;

void judge_binding(const Evidence& run, Findings& found, const std::string& profile,
                   const Identity& identity) {
  if (identity.unbound.empty()) {
    if (profile == campaign::candidate_name && identity.weights.empty()) {
      found.untested.insert("weights");
      found.note("no_weights", "", "the candidate showed no weights, so its identity has none");
    }
    return;
  }
  const std::string fact = fmt::format("the answers of {} cannot be tied to a process: {}",
                                       the(profile), identity.unbound);
  if (identity.contradicted) {
    found.block(reason::identity_unbound, "", Attribution::environment,
                fmt::format("what answered is not {}: {}", the(profile), identity.unbound));
  } else if (run.campaign.declared_identity_suffices) {
    found.note("identity_declared", "", fact + "; the policy takes its identity as declared");
  } else {
    found.block(reason::identity_unbound, "", Attribution::environment,
                fact + "; to accept that, set identity = \"declared\" under [policy]");
  }
}

void judge_drift(const Evidence& run, Findings& found, const std::string& profile,
                 const Identity& before) {
  const Timeline& timeline = run.timeline;
  // A run that broke off is blocked already, and a missing last look adds nothing to that.
  if (timeline.identity(profile, moment::after) == nullptr &&
      (!timeline.failures.empty() || !run.broken_ending().empty())) {
    return;
  }
  const std::vector<std::string> changes = changes_during_the_run(timeline, profile, before);
  if (!changes.empty()) {
    found.block(
        reason::identity_drift, "", Attribution::environment,
        fmt::format("{} changed during the run: {}", the(profile), fmt::join(changes, "; ")));
  }
}

void compare_with_candidate(const Evidence& run, IdentityFindings& found,
                            const campaign::Profile& other, const Identity& identity) {
  const Identity* candidate = run.timeline.identity(campaign::candidate_name, moment::before);
  if (other.role == campaign::Role::candidate || candidate == nullptr) {
    return;
  }
  if (!candidate->unbound.empty() || !identity.unbound.empty()) {
    found.comparisons.push_back(
        {other.name, {"a server's process was not seen, so anything may differ"}, false});
    return;
  }
  if (other.launch == campaign::Launch::recorded) {
    found.comparisons.push_back(
        {other.name, bundle::differences_across_runs(identity, *candidate)});
    return;
  }
  found.comparisons.push_back({other.name, bundle::independent_differences(identity, *candidate)});
  if (candidate->process == identity.process && candidate->model_unlisted &&
      !identity.model_unlisted) {
    found.block(
        reason::identity_unbound, "", Attribution::environment,
        fmt::format(
            "the process of {} answered for the candidate, and does not list the candidate's model",
            the(other.name)));
  } else if (candidate->process == identity.process && candidate->settings == identity.settings &&
             run.campaign.profile(campaign::candidate_name)->way_in == other.way_in &&
             other.role == campaign::Role::incumbent && !run.campaign.allows_self_comparison &&
             !run.facts.smoke) {
    found.block(reason::identity_unbound, "", Attribution::environment,
                "one process answered as both the incumbent and the candidate, so nothing was "
                "compared; if you mean that, set self_comparison = true under [policy]");
  } else if (candidate->process == identity.process) {
    found.note("same_process", "",
               fmt::format("one process answered for the candidate and {}", the(other.name)));
  }
}

}  // namespace

IdentityFindings judge_identities(const Evidence& run) {
  IdentityFindings found;
  for (const campaign::Profile& profile : run.campaign.profiles) {
    if (const Identity* before = run.timeline.identity(profile.name, moment::before)) {
      found.digests[profile.name] = before->digest;
      judge_binding(run, found, profile.name, *before);
      judge_drift(run, found, profile.name, *before);
      compare_with_candidate(run, found, profile, *before);
    }
  }
  return found;
}

}  // namespace qualify::decide
