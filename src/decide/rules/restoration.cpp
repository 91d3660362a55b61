// The incumbent must be back, twice over: the same server, ready and idle; and answering as it did.
#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "qualify/bundle/identity.hpp"
#include "qualify/bundle/records.hpp"
#include "qualify/decide/pairing.hpp"
#include "rules.hpp"

namespace qualify::decide {
namespace {

std::vector<std::string> compare_identities(const bundle::Identity& before,
                                            const bundle::Identity& after, Findings& found) {
  if (before.unbound.empty() && !after.unbound.empty() && !after.contradicted) {
    return {"its identity could not be confirmed: " + after.unbound};
  }
  std::vector<std::string> drift = bundle::identity_drift(before, after);
  const std::optional<std::int64_t> old_limit = before.server.context_tokens;
  const std::optional<std::int64_t> new_limit = after.server.context_tokens;
  if (drift.empty() && old_limit && new_limit && old_limit != new_limit) {
    found.note("context_limit_refitted", "",
               fmt::format("the incumbent chooses its context limit at each start, and now has {} "
                           "tokens where it had {}",
                           *new_limit, *old_limit),
               Attribution::environment);
  }
  return drift;
}

std::vector<std::string> operational_faults(const Evidence& run, Findings& found) {
  const Timeline& timeline = run.timeline;
  const std::string incumbent = campaign::incumbent_name;
  const auto* state = timeline.state(incumbent, bundle::moment::restored);
  const auto* before = timeline.identity(incumbent, bundle::moment::before);
  const auto* after = timeline.identity(incumbent, bundle::moment::restored);
  if (state == nullptr) {
    return {"it was not checked after the trial"};
  }
  if (!state->ready) {
    return {"it is not serving"};
  }
  if (state->stop_pending) {
    return {"it has outlasted its stop command, and may yet go down"};
  }
  if (before == nullptr || after == nullptr) {
    return {"its identity could not be observed"};
  }
  std::vector<std::string> faults = compare_identities(*before, *after, found);
  if (after->contradicted && !before->unbound.empty()) {
    faults.push_back(after->unbound);
  }
  if (!after->unbound.empty() && std::ranges::any_of(timeline.failures, [&](const auto& failure) {
        return failure.cause == bundle::cause::stop_failed && failure.profile != incumbent;
      })) {
    faults.emplace_back("what answers may be the profile that could not be stopped");
  }
  // Requests that a server had anyway, or that came to one which was never stopped, are its users'.
  const auto* snapshot = timeline.state(incumbent, bundle::moment::before);
  const bool has_users = (snapshot != nullptr && snapshot->requests_in_progress > 0) ||
                         !timeline.incumbent_stopped_in_last_spell;
  if (!state->requests_in_progress) {
    found.untested.insert("idleness");
  } else if (*state->requests_in_progress > 0 && has_users) {
    found.untested.insert("idleness");
    found.note("incumbent_busy", "", "the incumbent is serving others", Attribution::environment);
  } else if (*state->requests_in_progress > 0) {
    faults.push_back(fmt::format("it was idle, and now has {} requests in progress",
                                 *state->requests_in_progress));
  }
  return faults;
}

// What changes under a run that changed nothing is not that run's to put right.
void compare_snapshots(const Evidence& run, Findings& found, std::vector<std::string>& faults) {
  const Timeline& timeline = run.timeline;
  const bundle::Snapshot* before = timeline.snapshot(bundle::moment::before);
  const bundle::Snapshot* after = timeline.snapshot(bundle::moment::restored);
  if (before == nullptr || (after == nullptr && !faults.empty())) {
    return;
  }
  if (after == nullptr) {
    faults.emplace_back("the snapshot was not taken again");
    return;
  }
  const bundle::SnapshotChanges changes =
      snapshot_changes(*before, *after, run.campaign.snapshot.gpu_memory_tolerance);
  for (const std::string& remark : changes.remarks) {
    found.note("host_changed", "", remark, Attribution::environment);
  }
  for (const std::string& fault : changes.faults) {
    if (!timeline.changed_in_last_spell) {
      found.block(reason::run_incomplete, "", Attribution::environment,
                  "the host changed during the run: " + fault);
    } else {
      faults.push_back(fault);
    }
  }
}

Status judge_operational(const Evidence& run, Findings& found) {
  std::vector<std::string> faults = operational_faults(run, found);
  compare_snapshots(run, found, faults);
  if (run.timeline.incumbent_closed) {
    faults.emplace_back("it has not been put back into its router");
  }
  if (faults.empty()) {
    return Status::passed;
  }
  found.block(reason::restoration_incomplete, "", Attribution::environment,
              fmt::format("the incumbent is not back as it was: {}", fmt::join(faults, "; ")));
  return Status::failed;
}

// A model may give a wrong answer now and then. That says nothing of a restoration if the run has
// changed nothing on the host, and most of its answers are right.
bool is_a_lapse(const Evidence& run, const steps::Outcome& after, const PairedFailure& failure) {
  return run.timeline.changes.empty() && failure.verdict->failure->layer == steps::Layer::answer &&
         2 * after.passes() >= after.attempts();
}

Status judge_functional(const Evidence& run, Findings& found, Status operational) {
  const campaign::Campaign& campaign = run.campaign;
  const steps::Outcome* after = run.outcome(campaign.restored->id, campaign::incumbent_name);
  if (after == nullptr || !after->finished) {
    if (operational == Status::passed) {
      found.block(reason::restoration_incomplete, "", Attribution::harness,
                  "the incumbent's answers were not checked after the trial");
    }
    return Status::not_run;
  }
  const steps::Outcome* baseline =
      campaign.baseline ? run.outcome(campaign.baseline->id, campaign::incumbent_name) : nullptr;
  std::vector<PairedFailure> as_before;
  std::vector<PairedFailure> changed;
  std::vector<PairedFailure> unmatched;
  std::size_t lapses = 0;
  for (const PairedFailure& failure : pair_failures(*after, baseline)) {
    if (failure.failed_alike()) {
      as_before.push_back(failure);
    } else if (is_a_lapse(run, *after, failure)) {
      ++lapses;
      found.note(
          "restoration_check_failed", "",
          "the incumbent, which the run left alone, gave a wrong answer" + list_failures({failure}),
          Attribution::preexisting);
    } else {
      const bool explained =
          has(std::array{Attribution::candidate, Attribution::environment}, failure.attribution());
      (explained ? changed : unmatched).push_back(failure);
    }
  }
  if (!as_before.empty()) {
    found.note("restoration_check_failed", "",
               "the incumbent fails checks that it also failed before the trial" +
                   list_failures(as_before),
               Attribution::preexisting);
  }
  if (!changed.empty()) {
    found.block(
        reason::restoration_incomplete, "", Attribution::environment,
        "the incumbent no longer answers as it did before the trial" + list_failures(changed));
  }
  if (!unmatched.empty()) {
    found.block(reason::restoration_incomplete, "", Attribution::unattributed,
                "the incumbent fails checks, and no baseline shows how it answered before" +
                    list_failures(unmatched));
  }
  return after->passes() + lapses == after->attempts() ? Status::passed : Status::failed;
}

}  // namespace

RestorationFindings judge_restoration(const Evidence& run) {
  RestorationFindings found;
  if (!run.campaign.restored || run.timeline.switched) {
    return found;
  }
  Restoration& status = found.status.emplace();
  // A run that ended before it changed anything has nothing to restore.
  if (run.timeline.changed_in_last_spell ||
      run.timeline.state(campaign::incumbent_name, bundle::moment::restored) != nullptr) {
    status.operational = judge_operational(run, found);
    status.functional = judge_functional(run, found, status.operational);
  }
  return found;
}

}  // namespace qualify::decide
