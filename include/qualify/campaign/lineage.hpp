// What a plan says of the earlier runs of its campaign, so that retrying until green shows.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "qualify/base/json.hpp"

namespace qualify::campaign {

// A failure stops blocking once `passes` of the last `of_last` runs have passed, or once it is no
// longer among them.
struct RerunRule {
  static constexpr std::int64_t widest = 50;

  // By default, three clean runs in a row.
  std::int64_t passes = 3;
  std::int64_t of_last = 3;

  bool operator==(const RerunRule&) const = default;
};

namespace judged_as {
inline constexpr const char* passed = "passed";
inline constexpr const char* failed = "failed";
inline constexpr const char* undecided = "undecided";  // the run could not tell
}  // namespace judged_as

// What a run's own evidence showed of one candidate. A failure lists only the part that failed.
struct CandidateResult {
  std::string variant;  // empty for the campaign's one candidate
  std::string outcome = judged_as::undecided;
  // Before and after the probes, which differ where a server loads its model on demand.
  std::vector<std::string> server;
  std::vector<std::string> kernels;  // digests of the patches
  std::vector<std::string> reasons;  // as "CODE" or "CODE in STEP"
  std::string terms;       // of a variant, as they would be in a campaign of its own; else empty
  std::string full_terms;  // the same with the defaults, of any candidate; empty in format 1
};

// Of an earlier run's bundle, when the plan was made.
namespace bundle_state {
inline constexpr const char* verified = "verified";
inline constexpr const char* gone = "gone";
inline constexpr const char* unsealed = "unsealed";  // and not yet fit to be judged
inline constexpr const char* unverifiable = "unverifiable";
}  // namespace bundle_state

struct EarlierRun {
  std::string nonce;
  std::string created;
  std::string seal;  // its digest; empty if the run has none
  std::string bundle = bundle_state::verified;
  std::string verdict;  // empty if it was never known
  bool smoke = false;
  std::string terms;  // see RunFacts
  std::optional<RerunRule> reruns;
  std::vector<CandidateResult> judged;

  // Nothing shows what became of it, and its bundle may have been altered to hide that.
  bool suspect() const { return verdict.empty() && bundle == bundle_state::unverifiable; }
  const std::string& terms_of(const CandidateResult& one) const {
    return one.terms.empty() ? terms : one.terms;
  }
  // `name` is its nonce, or as much of it as short_name() shows.
  bool is_called(const std::string& name) const {
    return name.size() >= short_name().size() && nonce.starts_with(name);
  }
  std::string short_name() const { return nonce.substr(0, 8); }
};

struct EarlierRuns {
  bool store_found = false;
  std::vector<EarlierRun> runs;  // oldest first
  std::uint64_t left_out = 0;    // older ones that cannot bear on any decision
};

// Those of `all` that a plan names: the latest, and every older one that may yet block or excuse.
EarlierRuns runs_worth_naming(std::vector<EarlierRun> all, bool store_found);

void to_json(Json& out, const CandidateResult& value);
void from_json(const Json& in, CandidateResult& value);
void to_json(Json& out, const EarlierRun& value);
void from_json(const Json& in, EarlierRun& value);
void to_json(Json& out, const EarlierRuns& value);
void from_json(const Json& in, EarlierRuns& value);

}  // namespace qualify::campaign
