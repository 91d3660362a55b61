// Reviews and approvals. They can hold back or confirm what the evidence allows, and never override
// it.
#pragma once

#include "qualify/decide/stored_run.hpp"

namespace qualify::decide {

// What makes a signer independent of a run.
struct Parties {
  campaign::SignOffPolicy policy;
  std::string run_key;                      // its id
  std::set<std::string> candidate_weights;  // their digests
};

Parties parties_of(const StoredRun& run);

// Why this signer cannot stand as the run's reviewer, or as its approver; empty if they can.
std::string disqualification(const Parties& parties, const bundle::SignOff& sign_off,
                             const std::string& key_id);

// What a sign-off is signed over: the verdict without regard to any review.
std::string evidence_verdict(const Findings& findings);

// A name as it is compared: without case, spaces or punctuation.
std::string plain_name(std::string_view name);

}  // namespace qualify::decide
