// Runs never pool. But a candidate that failed does not pass by being run again, unless the
// campaign said beforehand how reruns count.
#include <fmt/format.h>

#include <algorithm>
#include <boost/range/adaptor/reversed.hpp>

#include "judged_identity.hpp"
#include "qualify/decide/blame.hpp"
#include "qualify/decide/lineage.hpp"

namespace qualify::decide {
namespace {

namespace judged_as = campaign::judged_as;
using campaign::CandidateResult;
using campaign::EarlierRun;
using campaign::RerunRule;
using KernelDigests = std::map<std::string, std::vector<std::string>>;

CandidateResult whole_candidate(const StoredRun& run, const Decision& decision,
                                const KernelDigests& kernels) {
  CandidateResult judged{.server =
                             judged_server(run, decision.variant.empty() ? campaign::candidate_name
                                                                         : decision.variant)};
  for (const auto& [step, digests] : kernels) {
    judged.kernels.insert(judged.kernels.end(), digests.begin(), digests.end());
  }
  return judged;
}

CandidateResult judge_this_run(const StoredRun& run, const Decision& decision,
                               const KernelDigests& kernels) {
  CandidateResult judged = whole_candidate(run, decision, kernels);
  CandidateResult failed{.outcome = judged_as::failed};
  for (const Finding& finding : decision.reasons) {
    const std::string label =
        finding.step.empty() ? finding.code : fmt::format("{} in {}", finding.code, finding.step);
    if (std::ranges::count(judged.reasons, label) == 0) {
      judged.reasons.push_back(label);
    }
    if (run.plan.run.smoke || !counts_against_candidate(finding, decision)) {
      continue;
    }
    if (const auto patch = kernels.find(finding.step); patch == kernels.end()) {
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
    return [&](const std::string& digest) { return std::ranges::count(digests, digest) > 0; };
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
                       fmt::join(judged->reasons, ", "));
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
  LineageJudge(const StoredRun& run, const CandidateResult& now, Decision& decision)
      : rule_(run.plan.campaign.reruns), decision_(decision) {
    const std::string& terms =
        decision.judged.terms.empty() ? run.plan.run.terms : decision.judged.terms;
    for (const EarlierRun& earlier : boost::adaptors::reverse(decision.earlier->runs)) {
      const CandidateResult* judged = finding_on(earlier, now);
      if (judged != nullptr && earlier.terms_of(*judged) == terms) {
        precedents_.push_back({&earlier, judged});
      } else if (judged != nullptr && judged->outcome == judged_as::failed) {
        on_other_terms_.push_back({&earlier, judged});
      }
    }
  }

  void judge() {
    judge_failures();
    if (!on_other_terms_.empty()) {
      decision_.notes.push_back(
          {"campaign_changed", "", Attribution::unattributed,
           fmt::format("this candidate failed {}, and the steps, gates or request limits have "
                       "been changed since",
                       on_other_terms_.front().text())});
    }
    for (const EarlierRun& run : decision_.earlier->runs) {
      if (run.suspect()) {
        decision_.reasons.push_back(
            {reason::earlier_failure, "", Attribution::environment,
             fmt::format("the bundle of earlier run {} does not verify, so it may hide a failure; "
                         "`qualify history` says where it is",
                         run.short_name())});
      }
    }
  }

 private:
  std::int64_t passes_within(const RerunRule& rule) const {
    const auto end = precedents_.begin() + std::min(std::ssize(precedents_), rule.of_last - 1);
    return (decision_.judged.outcome == judged_as::passed ? 1 : 0) +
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
    const std::optional<RerunRule>& declared = precedents_[back].run->reruns;
    if (!declared || !rule_) {
      return "the campaign did not say beforehand how reruns count (`reruns` under [policy])";
    }
    for (const RerunRule& rule : {*rule_, *declared}) {
      if (back + 1 < rule.of_last && passes_within(rule) < rule.passes) {
        return tally(rule);
      }
    }
    return "";
  }

  void judge_failures() {
    for (std::int64_t back = 0; back < std::ssize(precedents_); ++back) {
      if (const std::string why = precedents_[back].failed() ? objection(back) : ""; !why.empty()) {
        // A run that has failed again is blocked by that, and not by its past.
        (decision_.judged.outcome == judged_as::failed ? decision_.notes : decision_.reasons)
            .push_back(
                {reason::earlier_failure, "", Attribution::unattributed,
                 fmt::format("the same candidate failed {}\n{}", precedents_[back].text(), why)});
        return;
      }
    }
    const auto excused = std::ranges::find_if(precedents_, &Precedent::failed);
    if (excused != precedents_.end()) {
      decision_.notes.push_back(
          {"rerun_allowed", "", Attribution::unattributed,
           fmt::format("the same candidate failed {}\n{}", excused->text(), tally(*rule_))});
    }
  }

  std::optional<RerunRule> rule_;
  Decision& decision_;
  std::vector<Precedent> precedents_;  // both newest first
  std::vector<Precedent> on_other_terms_;
};

}  // namespace

void judge_lineage(const StoredRun& run, Decision& decision) {
  const KernelDigests kernels = judged_kernels(run);
  decision.judged = judge_this_run(run, decision, kernels);
  if (const auto own = run.plan.run.variant_terms.find(decision.variant);
      own != run.plan.run.variant_terms.end()) {
    decision.judged.terms = own->second;
  }
  decision.earlier = run.plan.run.earlier;
  if (decision.earlier) {
    LineageJudge(run, whole_candidate(run, decision, kernels), decision).judge();
  }
}

EarlierRun as_earlier_run(const StoredRun& run, const Decision& decision) {
  std::vector<CandidateResult> judged(decision.variants.size());
  std::ranges::transform(decision.variants, judged.begin(), &Decision::judged);
  return {.nonce = run.plan.run.nonce,
          .created = run.plan.run.created,
          .seal = run.bundle.seal_sha256().value_or(""),
          .verdict = std::string(decision.verdict()),
          .smoke = run.plan.run.smoke,
          .terms = run.plan.run.terms,
          .reruns = run.plan.campaign.reruns,
          .judged = judged.empty() ? std::vector{decision.judged} : judged};
}

}  // namespace qualify::decide
