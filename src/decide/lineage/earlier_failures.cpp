// Runs never pool. But a candidate that failed does not pass by being run just once more.
#include <boost/range/adaptor/reversed.hpp>

#include "qualify/base/basics.hpp"
#include "qualify/decide/decide.hpp"
#include "qualify/decide/decision.hpp"
#include "rules/rules.hpp"

namespace qualify::decide {
namespace {

namespace judged_as = campaign::judged_as;
using campaign::CandidateResult;
using campaign::EarlierRun;
using campaign::RerunRule;

// Empty unless one server gave all the candidate's answers, and they can be tied to it.
std::vector<std::string> judged_server(const Evidence& run) {
  const std::string profile = campaign::candidate_name;
  const auto* before = run.timeline.identity(profile, bundle::moment::before);
  const auto* after = run.timeline.identity(profile, bundle::moment::after);
  if (before == nullptr || before->contradicted ||
      (!before->unbound.empty() && !run.campaign.declared_identity_suffices)) {
    return {};
  }
  // One that has crashed shows nothing afterwards.
  if (after == nullptr || !after->unbound.empty()) {
    return {before->digest};
  }
  if (run.timeline.restarted.contains(profile) ||
      !bundle::identity_drift(*before, *after).empty()) {
    return {};
  }
  return before->digest == after->digest ? std::vector{before->digest}
                                         : std::vector{before->digest, after->digest};
}

CandidateResult whole_candidate(const Evidence& run) {
  CandidateResult judged{.server = judged_server(run)};
  for (const auto& [step, digests] : run.patches) {
    append(judged.kernels, digests);
  }
  return judged;
}

// A store knows the candidates of 0.1.0 by the digest of that version. No later run is recorded
// under it, since it does not tell one Python source from another.
CandidateResult under_every_digest(const Evidence& run) {
  CandidateResult now = whole_candidate(run);
  for (const char* moment : {bundle::moment::before, bundle::moment::after}) {
    const auto* identity = run.timeline.identity(campaign::candidate_name, moment);
    if (identity != nullptr && has(now.server, identity->digest) &&
        !identity->mapped_digest.empty()) {
      now.server.push_back(identity->mapped_digest);
    }
  }
  return now;
}

CandidateResult judge_this_run(const Evidence& run, const Findings& decision) {
  CandidateResult judged = whole_candidate(run);
  CandidateResult failed{.outcome = judged_as::failed};
  for (const Finding& finding : decision.reasons) {
    if (!has(judged.reasons, finding.label())) {
      judged.reasons.push_back(finding.label());
    }
    if (run.facts.smoke || !counts_against_candidate(finding, decision)) {
      continue;
    }
    if (const auto patch = run.patches.find(finding.step); patch == run.patches.end()) {
      failed.server = judged.server;
    } else if (!patch->second.empty()) {
      failed.kernels = {patch->second.back()};
    }
  }
  if (failed.server.empty() && failed.kernels.empty()) {
    judged.outcome = decision.promote() ? judged_as::passed : judged_as::undecided;
    return judged;
  }
  failed.reasons = std::move(judged.reasons);
  return failed;
}

bool is_same_candidate(const CandidateResult& earlier, const CandidateResult& now) {
  const auto among = [](const std::vector<std::string>& digests) {
    return [&](const std::string& digest) { return has(digests, digest); };
  };
  return (!earlier.server.empty() || !earlier.kernels.empty()) &&
         (earlier.server.empty() || std::ranges::any_of(earlier.server, among(now.server))) &&
         std::ranges::all_of(earlier.kernels, among(now.kernels));
}

// An earlier run that passed or failed this candidate on these terms.
struct Precedent {
  const EarlierRun* run = nullptr;
  const CandidateResult* judged = nullptr;

  bool failed() const { return judged->outcome == judged_as::failed; }
  std::string text() const {
    return fmt::format("run {} of {} ({})", run->short_name(), run->created,
                       reasons_in_words(judged->reasons));
  }
};

// A failure comes before a pass, should two variants of that run be this candidate.
const CandidateResult* finding_on(const EarlierRun& run, const CandidateResult& now) {
  for (const char* outcome : {judged_as::failed, judged_as::passed}) {
    for (const CandidateResult& judged : run.judged) {
      if (judged.outcome == outcome && is_same_candidate(judged, now)) {
        return &judged;
      }
    }
  }
  return nullptr;
}

class LineageJudge {
 public:
  LineageJudge(const Evidence& run, LineageFindings& found)
      : rule_(run.campaign.reruns.value_or(RerunRule())),
        earlier_(run.facts.earlier->runs),
        excuses_(run.excuses),
        found_(found) {
    const CandidateResult now = under_every_digest(run);
    const std::string& terms = found.judged.terms.empty() ? run.facts.terms : found.judged.terms;
    for (const EarlierRun& earlier : boost::adaptors::reverse(earlier_)) {
      const CandidateResult* judged = finding_on(earlier, now);
      if (is_excused(earlier)) {
        found_.note("failure_excused", "",
                    fmt::format("a review excuses run {}", earlier.short_name()));
      } else if (judged != nullptr &&
                 (earlier.terms_of(*judged) == terms ||
                  (!judged->full_terms.empty() && judged->full_terms == found.judged.full_terms))) {
        precedents_.push_back({&earlier, judged});
      } else if (judged != nullptr && judged->outcome == judged_as::failed) {
        on_other_terms_.push_back({&earlier, judged});
      }
    }
  }

  void judge() {
    judge_failures();
    if (!on_other_terms_.empty()) {
      found_.note(
          "campaign_changed", "",
          fmt::format("this candidate failed {}, and the steps, gates or request limits have "
                      "been changed since",
                      on_other_terms_.front().text()));
    }
    for (const EarlierRun& run : earlier_) {
      if (run.suspect() && !is_excused(run)) {
        found_.block(
            reason::earlier_failure, "", Attribution::environment,
            fmt::format("the bundle of earlier run {} does not verify, so it may hide a failure; "
                        "`qualify history` says where it is",
                        run.short_name()));
      }
    }
  }

 private:
  bool is_excused(const EarlierRun& run) const {
    return std::ranges::any_of(excuses_, [&](const auto& name) { return run.is_called(name); });
  }

  std::int64_t passes_within(const RerunRule& rule) const {
    const auto end = precedents_.begin() + std::min(std::ssize(precedents_), rule.of_last - 1);
    return (found_.judged.outcome == judged_as::passed ? 1 : 0) +
           std::count_if(precedents_.begin(), end, [](const auto& one) { return !one.failed(); });
  }

  std::string tally(const RerunRule& rule) const {
    return fmt::format("{} of the last {} runs passed, and the campaign needs {} of the last {}",
                       passes_within(rule), std::min(std::ssize(precedents_) + 1, rule.of_last),
                       rule.passes, rule.of_last);
  }

  // Why the failure so many runs back still blocks; empty if it does not. It answers to the rule
  // that it ran under too, so that no rule made up afterwards can excuse it.
  std::string objection(std::int64_t back) const {
    const EarlierRun& failed = *precedents_[back].run;
    for (const RerunRule& rule : {rule_, failed.reruns.value_or(RerunRule())}) {
      if (back + 1 < rule.of_last && passes_within(rule) < rule.passes) {
        return fmt::format("{}; or a reviewer may excuse it, with `qualify review --excuse {}`",
                           tally(rule), failed.short_name());
      }
    }
    return "";
  }

  void judge_failures() {
    for (std::int64_t back = 0; back < std::ssize(precedents_); ++back) {
      if (const std::string why = precedents_[back].failed() ? objection(back) : ""; !why.empty()) {
        // A run that has failed again is blocked by that, and not by its past.
        (found_.judged.outcome == judged_as::failed ? found_.notes : found_.reasons)
            .push_back(
                {reason::earlier_failure, "", Attribution::unattributed,
                 fmt::format("the same candidate failed {}\n{}", precedents_[back].text(), why)});
        return;
      }
    }
    const auto excused = std::ranges::find_if(precedents_, &Precedent::failed);
    if (excused != precedents_.end()) {
      found_.note("rerun_allowed", "",
                  fmt::format("the same candidate failed {}\n{}", excused->text(), tally(rule_)));
    }
  }

  RerunRule rule_;
  const std::vector<EarlierRun>& earlier_;
  const std::vector<std::string>& excuses_;
  LineageFindings& found_;
  std::vector<Precedent> precedents_;  // both newest first
  std::vector<Precedent> on_other_terms_;
};

}  // namespace

LineageFindings judge_lineage(const Evidence& run, const Findings& so_far) {
  LineageFindings found{.judged = judge_this_run(run, so_far)};
  found.judged.terms = value_in(run.facts.variant_terms, run.variant);
  found.judged.full_terms = value_in(run.facts.full_terms, run.variant);
  if (run.facts.earlier) {
    LineageJudge(run, found).judge();
  }
  return found;
}

}  // namespace qualify::decide
