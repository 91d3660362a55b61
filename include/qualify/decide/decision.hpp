// The answer, and all that a report needs to explain it. docs/reference/decision.md describes its
// JSON.
#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "qualify/bundle/records.hpp"
#include "qualify/bundle/sign_off.hpp"
#include "qualify/campaign/campaign.hpp"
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
inline constexpr const char* evidence_withheld = "evidence_withheld";
inline constexpr const char* stored_decision_differs = "stored_decision_differs";
inline constexpr const char* grades_differ = "grades_differ";
}  // namespace reason

struct Finding {
  std::string code;
  std::string step;  // empty if it concerns none
  Attribution attribution = Attribution::unattributed;
  std::string message;

  // The JSON has only the message, so a finding that is read from it has none of these.
  std::string advice;                  // the message's end: what changed, and what to do about it
  std::vector<std::string> to_accept;  // the differences that `accept` would let pass
  std::string failure;                 // the cause of the journalled failure that it reports

  void advise(const std::string& text);
  // With its step, and without the advice.
  std::string cause() const;
  // The first line of that.
  std::string headline() const;
  // "gate_failed in speed", as a later run's plan remembers it.
  std::string label() const { return step.empty() ? code : code + " in " + step; }

  bool operator==(const Finding&) const = default;
};

// What a rule finds. Those of all the rules add up to a decision.
struct Findings {
  std::vector<Finding> reasons;  // each of which blocks
  std::vector<Finding> notes;
  // Each failure of the harness or the environment, whether or not it blocks.
  std::vector<Finding> friction;
  std::set<std::string> untested;

  void block(std::string code, std::string step, Attribution attribution, std::string message);
  void note(std::string code, std::string step, std::string message,
            Attribution attribution = Attribution::unattributed);
  void log_friction(std::string code, std::string step, Attribution attribution,
                    std::string message);
  void add(const Findings& more);

  bool promote() const { return reasons.empty(); }
  bool blocked_by(std::string_view code) const;
};

// The one reason that a whole recording has.
inline constexpr const char* only_a_recording =
    "this is a recording of the incumbent, with no candidate";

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

// Null if the candidate was not compared with one.
const IdentityComparison* with_the_incumbent(const std::vector<IdentityComparison>& comparisons);

struct Restoration {
  Status operational = Status::not_run;
  Status functional = Status::not_run;
};

// A review or an approval, as the decision took it.
struct SignOffResult {
  bundle::SignOff content;
  std::string file;
  std::string key_id;
  std::string discount;  // why it does not count

  bool counts() const { return discount.empty(); }
};

using Metrics = std::map<std::string, std::optional<double>>;

struct Decision : Findings {
  std::string campaign;
  std::string campaign_digest;
  std::vector<std::string> profiles;
  std::map<std::string, std::string> identities;  // digests, by profile
  std::map<std::string, Metrics> metrics;         // by profile
  std::vector<StepResult> steps;
  std::vector<GateResult> gates;
  std::vector<IdentityComparison> comparisons;
  std::optional<Restoration> restoration;
  std::vector<std::string> not_regraded;                    // the steps whose sealed grades count
  std::map<std::string, bundle::StartupObserved> startups;  // by profile
  std::map<std::string, std::string> owners;                // hosts of the topology, by role
  // A campaign of variants has a decision for each, in which that variant is the "candidate".
  std::vector<Decision> variants;
  std::string variant;               // in one of those, its name
  campaign::CandidateResult judged;  // what this run alone showed, as later plans will name it
  std::optional<campaign::EarlierRuns> earlier;
  std::vector<SignOffResult> sign_offs;
  std::string signer;
  bool signer_trusted = false;
  bool what_if = false;  // judged by rules that the run did not declare
  bool promoted = false;
  bool can_be_resumed = false;  // not in the JSON

  std::string_view verdict() const { return promote() ? "promote" : "do_not_promote"; }
};

// The bytes that `--format json` prints.
std::string to_json_text(const Decision& decision);

// Reads what a sealed decision may be asked for: its findings, figures and verdict.
void from_json(const Json& in, Decision& value);

// The same with no message, and so with no text of a prompt or a reply.
std::string verdict_text(const Decision& decision);

// The first few reasons, each given by its Finding::label.
std::string reasons_in_words(const std::vector<std::string>& labels);

// A figure to four significant digits, or more where it has more before the point.
std::string figure(double value);

// Whether one of the decision's reasons is something that the candidate was seen to do wrong, as
// against something that the run failed to show.
bool counts_against_candidate(const Finding& finding, const Findings& all);

}  // namespace qualify::decide
