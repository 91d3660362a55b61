// Reviews and approvals. They can hold back or confirm what the evidence allows, and never override
// it.
#pragma once

#include <string>

#include "qualify/decide/decide.hpp"

namespace qualify::decide {

// For a decision that rests on the evidence alone. Fills in its sign-offs, blocks for want of a
// review, and is the one place that sets `promoted`.
void judge_sign_offs(const StoredRun& run, const Options& options, Decision& decision);

// What a sign-off is signed over: the verdict without regard to any review.
std::string evidence_verdict(const Decision& decision);

// Why this signer cannot stand as the run's reviewer, or as its approver; empty if they can.
std::string disqualification(const StoredRun& run, const bundle::SignOff& sign_off,
                             const std::string& key_id);

// A name as it is compared: without case, spaces or punctuation.
std::string plain_name(std::string_view name);

}  // namespace qualify::decide
