// The answer, and all that a report needs to explain it. docs/decision.md describes its JSON.
#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "qualify/bundle/records.hpp"
#include "qualify/campaign/campaign.hpp"
#include "qualify/decide/sign_off_result.hpp"
#include "qualify/stats/ratio.hpp"

namespace qualify::decide {

enum class Attribution { candidate, preexisting, environment, harness, unattributed };
std::string_view name_of(Attribution attribution);

// The codes of the reasons that block.
namespace reason {
inline constexpr const char* gate_failed = "gate_failed";
inline constexpr const char* gate_inconclusive = "gate_inconclusive";
inline constexpr const char* not_run = "not_run";
inline constexpr const char* no_eligible_samples = "no_eligible_samples";
inline constexpr const char* control_failed = "control_failed";
inline constexpr const char* identity_unbound = "identity_unbound";
inline constexpr const char* identity_drift = "identity_drift";
inline constexpr const char* claim_unsupported = "claim_unsupported";
inline constexpr const char* restoration_incomplete = "restoration_incomplete";
inline constexpr const char* run_incomplete = "run_incomplete";
inline constexpr const char* earlier_failure = "earlier_failure";
inline constexpr const char* review_missing = "review_missing";
}  // namespace reason

struct Finding {
  std::string code;
  std::string step;  // empty if it concerns none
  Attribution attribution = Attribution::unattributed;
  std::string message;

  bool operator==(const Finding&) const = default;
};

enum class Status { passed, failed, inconclusive, not_run };
std::string_view name_of(Status status);

struct GateResult {
  campaign::Gate gate;
  Status status = Status::not_run;
  std::optional<double> value;     // the candidate's
  std::optional<double> baseline;  // these three for a relative gate
  std::optional<double> ratio;
  stats::Bounds bounds;
};

struct StepResult {
  std::string step;
  std::string kind;
  std::string profile;
  bool complete = false;
  std::size_t attempts = 0;
  std::size_t passes = 0;
  // What the passes prove of the true rate, with 95% confidence.
  std::optional<double> pass_rate_at_least;
  std::string executor;
};

struct IdentityComparison {
  std::string profile;  // that the candidate is compared with
  std::vector<std::string> differences;
  bool observed = true;  // both identities were, so that the list is whole

  // "identical", "isolated" or "complete-profile".
  std::string_view kind() const;
};

struct Restoration {
  Status operational = Status::not_run;
  Status functional = Status::not_run;
};

using Metrics = std::map<std::string, std::optional<double>>;

struct Decision {
  std::string campaign;
  std::string campaign_digest;
  std::vector<std::string> profiles;
  std::map<std::string, std::string> identities;  // digests, by profile
  std::vector<Finding> reasons;
  std::vector<Finding> notes;
  std::map<std::string, Metrics> metrics;  // by profile
  std::vector<StepResult> steps;
  std::vector<GateResult> gates;
  std::vector<IdentityComparison> comparisons;
  std::optional<Restoration> restoration;
  // Each failure of the harness or the environment, whether or not it blocks.
  std::vector<Finding> friction;
  std::map<std::string, bundle::StartupObserved> startups;  // by profile
  std::map<std::string, std::string> owners;                // hosts of the topology, by role
  // A campaign of variants has a decision for each, in which that variant is the "candidate".
  std::vector<Decision> variants;
  std::string variant;  // in one of those, its name
  std::set<std::string> untested;
  campaign::CandidateResult judged;  // what this run alone showed, as later plans will name it
  std::optional<campaign::EarlierRuns> earlier;
  std::vector<SignOffResult> sign_offs;
  std::string signer;
  bool signer_trusted = false;
  bool what_if = false;  // judged by rules that the run did not declare
  bool promoted = false;

  bool promote() const { return reasons.empty(); }
  std::string_view verdict() const { return promote() ? "promote" : "do_not_promote"; }
  bool blocked_by(std::string_view code) const;
};

// The bytes that `--format json` prints.
std::string to_json_text(const Decision& decision);

// A figure to four significant digits, or more where it has more before the point.
std::string figure(double value);

}  // namespace qualify::decide
