// Failures that are not a probe's: a server that did not start, a port that was taken, a full disk.
#include <fmt/core.h>

#include <set>

#include "qualify/bundle/records.hpp"
#include "rules.hpp"

namespace qualify::decide {
namespace {

namespace cause = bundle::cause;

Attribution attribution_of(const Evidence& run, const bundle::FailureObserved& failure) {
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
      run.timeline.state(campaign::incumbent_name, bundle::moment::before);
  return control != nullptr && control->ready ? Attribution::candidate : Attribution::unattributed;
}

const char* reason_for(const bundle::FailureObserved& failure) {
  if (failure.cause == cause::port_taken) {
    return reason::identity_unbound;
  }
  if (failure.cause == cause::budget) {
    return reason::gate_inconclusive;
  }
  return failure.cause == cause::identity_changed ? reason::identity_drift : reason::run_incomplete;
}

// What was seen of the machine: memory given back, processes killed.

void note_reclaim(Findings& found, const bundle::PageCacheReclaimed& reclaim) {
  if (!reclaim.skipped_because.empty()) {
    found.log_friction("page_cache_kept", "", Attribution::environment,
                       fmt::format("the page cache of {} was not reclaimed: {}",
                                   the(reclaim.profile), reclaim.skipped_because));
    return;
  }
  found.note("page_cache_reclaimed", "",
             fmt::format(
                 "cached copies of the files of {} went from {} to {} MiB, and free memory from {} "
                 "to {} MiB; the files are untouched, and the server was {} afterwards",
                 the(reclaim.profile), reclaim.cached_before_mib, reclaim.cached_later_mib,
                 reclaim.free_before_mib, reclaim.free_later_mib,
                 reclaim.ready_later ? "healthy" : "not healthy"));
}

void judge_oom_kills(const Evidence& run, Findings& found) {
  const Timeline& timeline = run.timeline;
  if (timeline.oom_kills == 0) {
    return;
  }
  const std::string fact = fmt::format(
      "the kernel's count of processes killed for want of memory rose by {} during the run",
      timeline.oom_kills);
  found.log_friction("oom_kills", "", Attribution::environment, fact);
  if (!timeline.changes.empty() && !run.campaign.snapshot.allow_oom_kills) {
    found.block(reason::run_incomplete, "", Attribution::environment,
                fact + "; see its log, or set allow_oom_kills under [snapshot]");
  }
}

}  // namespace

std::string describe(const bundle::FailureObserved& failure) {
  return failure.profile.empty() ? failure.message : the(failure.profile) + " " + failure.message;
}

Findings judge_failures(const Evidence& run) {
  Findings found;
  for (const bundle::FailureObserved& failure : run.timeline.failures) {
    const Attribution attribution = attribution_of(run, failure);
    found.block(reason_for(failure), "", attribution,
                fmt::format("{} ({})", describe(failure), failure.cause));
    found.reasons.back().failure = failure.cause;
    if (attribution == Attribution::environment || attribution == Attribution::harness) {
      found.log_friction(failure.cause, "", attribution, describe(failure));
    }
    if (failure.cause == cause::device_reservation && failure.profile == campaign::candidate_name) {
      found.untested.insert({"model_fit", "kv_fit"});
    }
  }
  return found;
}

Findings judge_host(const Evidence& run) {
  Findings found;
  for (const bundle::PageCacheReclaimed& reclaim : run.timeline.reclaims) {
    note_reclaim(found, reclaim);
  }
  judge_oom_kills(run, found);
  return found;
}

}  // namespace qualify::decide
