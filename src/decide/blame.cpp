#include "qualify/decide/blame.hpp"

#include "qualify/decide/withheld.hpp"

namespace qualify::decide {

bool counts_against_candidate(const Finding& finding, const Decision& decision) {
  if (finding.attribution == Attribution::environment ||
      finding.attribution == Attribution::harness) {
    return false;
  }
  if (finding.code == reason::no_eligible_samples) {
    return finding.attribution == Attribution::candidate;
  }
  if (finding.code == reason::claim_unsupported) {
    return !decision.blocked_by(reason::not_run) && !decision.blocked_by(reason::run_incomplete) &&
           !decision.blocked_by(reason::identity_unbound) &&
           !decision.blocked_by(reason::evidence_withheld);
  }
  // A run is incomplete through no fault of the environment only if the candidate crashed or did
  // not start.
  return finding.code == reason::gate_failed || finding.code == reason::run_incomplete ||
         finding.code == reason::earlier_failure;
}

}  // namespace qualify::decide
