// What was seen of the machine: who owned the evaluation, memory given back, processes killed.
#include <fmt/core.h>

#include "judgement.hpp"

namespace qualify::decide {
namespace {

void judge_owners(Judgement& judgement) {
  const Timeline& timeline = judgement.timeline;
  judgement.decision.owners = timeline.owners;
  if (judgement.campaign.topology && !timeline.owners.contains(campaign::evaluation_role) &&
      judgement.decision.promote()) {
    judgement.block(reason::run_incomplete, "", Attribution::environment,
                    "the owner of the evaluation role was not verified");
  }
}

void note_reclaim(Judgement& judgement, const bundle::PageCacheReclaimed& reclaim) {
  if (!reclaim.skipped_because.empty()) {
    judgement.log_friction("page_cache_kept", "", Attribution::environment,
                           fmt::format("the page cache of {} was not reclaimed: {}",
                                       the(reclaim.profile), reclaim.skipped_because));
    return;
  }
  judgement.note(
      "page_cache_reclaimed", "",
      fmt::format(
          "cached copies of the files of {} went from {} to {} MiB, and free memory from {} "
          "to {} MiB; the files are untouched, and the server was {} afterwards",
          the(reclaim.profile), reclaim.cached_before_mib, reclaim.cached_later_mib,
          reclaim.free_before_mib, reclaim.free_later_mib,
          reclaim.ready_later ? "healthy" : "not healthy"));
}

void judge_oom_kills(Judgement& judgement) {
  const Timeline& timeline = judgement.timeline;
  if (timeline.oom_kills == 0) {
    return;
  }
  const std::string fact = fmt::format(
      "the kernel's count of processes killed for want of memory rose by {} during the run",
      timeline.oom_kills);
  judgement.log_friction("oom_kills", "", Attribution::environment, fact);
  if (!timeline.changes.empty() && !judgement.campaign.snapshot.allow_oom_kills) {
    judgement.block(reason::run_incomplete, "", Attribution::environment,
                    fact + "; see its log, or set allow_oom_kills under [snapshot]");
  }
}

}  // namespace

void judge_host(Judgement& judgement) {
  judge_owners(judgement);
  judgement.decision.startups = judgement.timeline.startups;
  for (const bundle::PageCacheReclaimed& reclaim : judgement.timeline.reclaims) {
    note_reclaim(judgement, reclaim);
  }
  judge_oom_kills(judgement);
}

}  // namespace qualify::decide
