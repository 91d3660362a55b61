// Failures that are not a probe's: a server that did not start, a port that was taken, a full disk.
#include <fmt/core.h>

#include <set>

#include "judgement.hpp"
#include "qualify/bundle/records.hpp"

namespace qualify::decide {
namespace {

namespace cause = bundle::cause;

Attribution attribution_of(const Judgement& judgement, const bundle::FailureObserved& failure) {
  if (failure.cause == cause::harness_error || failure.cause == cause::unwell_after_reclaim) {
    return Attribution::harness;
  }
  if (failure.cause == cause::stalled) {
    return Attribution::unattributed;
  }
  static const std::set<std::string_view> of_the_host = {cause::stop_failed, cause::file_error,
                                                         cause::identity_changed};
  if (is_circumstantial(failure) || of_the_host.contains(failure.cause) ||
      failure.profile != campaign::candidate_name) {
    return Attribution::environment;
  }
  const bundle::StateObserved* control =
      judgement.timeline.state(campaign::incumbent_name, bundle::moment::before);
  return control != nullptr && control->ready ? Attribution::candidate : Attribution::unattributed;
}

const char* reason_for(const bundle::FailureObserved& failure) {
  if (failure.cause == cause::port_taken) {
    return reason::identity_unbound;
  }
  return failure.cause == cause::identity_changed ? reason::identity_drift : reason::run_incomplete;
}

}  // namespace

std::string describe(const bundle::FailureObserved& failure) {
  return failure.profile.empty() ? failure.message : the(failure.profile) + " " + failure.message;
}

void judge_failures(Judgement& judgement) {
  for (const bundle::FailureObserved& failure : judgement.timeline.failures) {
    const Attribution attribution = attribution_of(judgement, failure);
    judgement.block(reason_for(failure), "", attribution,
                    fmt::format("{} ({})", describe(failure), failure.cause));
    if (attribution == Attribution::environment || attribution == Attribution::harness) {
      judgement.log_friction(failure.cause, "", attribution, describe(failure));
    }
    if (failure.cause == cause::device_reservation && failure.profile == campaign::candidate_name) {
      judgement.decision.untested.insert({"model_fit", "kv_fit"});
    }
  }
}

}  // namespace qualify::decide
