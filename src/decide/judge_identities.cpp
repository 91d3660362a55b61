// Evidence counts only for the server that really gave it, and only if that stayed the same.
#include <fmt/format.h>

#include <algorithm>

#include "judgement.hpp"
#include "qualify/bundle/identity.hpp"

namespace qualify::decide {
namespace {

namespace moment = bundle::moment;
using bundle::Identity;

void judge_binding(Judgement& judgement, const std::string& profile, const Identity& identity) {
  if (identity.unbound.empty()) {
    if (profile == campaign::candidate_name && identity.weights.empty() && identity.files.empty()) {
      judgement.decision.untested.insert("weights");
      judgement.note(
          "no_weights", "",
          "the candidate showed no weights, so its identity has none; list them in files");
    }
    return;
  }
  const std::string fact = fmt::format("the answers of {} cannot be tied to a process: {}",
                                       the(profile), identity.unbound);
  if (identity.contradicted) {
    judgement.block(reason::identity_unbound, "", Attribution::environment,
                    fmt::format("what answered is not {}: {}", the(profile), identity.unbound));
  } else if (judgement.campaign.declared_identity_suffices) {
    judgement.note("identity_declared", "", fact + "; the policy takes its identity as declared");
  } else {
    judgement.block(reason::identity_unbound, "", Attribution::environment,
                    fact + "; to accept that, set identity = \"declared\" under [policy]");
  }
}

void judge_drift(Judgement& judgement, const std::string& profile, const Identity& before) {
  const Timeline& timeline = judgement.timeline;
  // A run that broke off is blocked already, and a missing last look adds nothing to that.
  if (timeline.identity(profile, moment::after) == nullptr &&
      (!timeline.failures.empty() || judgement.decision.blocked_by(reason::run_incomplete))) {
    return;
  }
  const std::vector<std::string> changes = changes_during_the_run(timeline, profile, before);
  if (!changes.empty()) {
    judgement.block(
        reason::identity_drift, "", Attribution::environment,
        fmt::format("{} changed during the run: {}", the(profile), fmt::join(changes, "; ")));
  }
}

void compare_with_candidate(Judgement& judgement, const campaign::Profile& other,
                            const Identity& identity) {
  const Identity* candidate = judgement.timeline.identity(campaign::candidate_name, moment::before);
  if (other.role == campaign::Role::candidate || candidate == nullptr) {
    return;
  }
  if (!candidate->unbound.empty() || !identity.unbound.empty()) {
    judgement.decision.comparisons.push_back(
        {other.name, {"an identity is unbound, so anything may differ"}, false});
    return;
  }
  judgement.decision.comparisons.push_back(
      {other.name, bundle::independent_differences(identity, *candidate)});
  if (candidate->process == identity.process && candidate->model_unlisted &&
      !identity.model_unlisted) {
    judgement.block(
        reason::identity_unbound, "", Attribution::environment,
        fmt::format(
            "the process of {} answered for the candidate, and does not list the candidate's model",
            the(other.name)));
  } else if (candidate->process == identity.process) {
    judgement.note("same_process", "",
                   fmt::format("one process answered for the candidate and {}", the(other.name)));
  }
}

}  // namespace

std::vector<std::string> changes_during_the_run(const Timeline& timeline,
                                                const std::string& profile,
                                                const Identity& before) {
  const Identity* after = timeline.identity(profile, moment::after);
  if (after == nullptr) {
    return {"it was not observed again after its last probe"};
  }
  std::vector<std::string> changes = bundle::identity_drift(before, *after);
  if (const auto looks = timeline.other_looks.find(profile); looks != timeline.other_looks.end()) {
    for (const Identity& look : looks->second) {
      std::ranges::copy(bundle::identity_drift(before, look), std::back_inserter(changes));
    }
  }
  if (before.unbound.empty() && !after->unbound.empty()) {
    return changes;
  }
  if (timeline.restarted.contains(profile)) {
    changes.emplace_back("another process holds its port");
  }
  const Identity* frozen = timeline.identity(profile, moment::frozen);
  if (frozen != nullptr && frozen->files != before.files) {
    changes.emplace_back("its files changed between the freeze and its start");
  }
  return changes;
}

void judge_identities(Judgement& judgement) {
  for (const campaign::Profile& profile : judgement.campaign.profiles) {
    if (const Identity* before = judgement.timeline.identity(profile.name, moment::before)) {
      judgement.decision.identities[profile.name] = before->digest;
      judge_binding(judgement, profile.name, *before);
      judge_drift(judgement, profile.name, *before);
      compare_with_candidate(judgement, profile, *before);
    }
  }
}

}  // namespace qualify::decide
