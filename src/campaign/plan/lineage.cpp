#include "qualify/campaign/lineage.hpp"

#include <algorithm>
#include <map>
#include <set>

#include "qualify/base/json_fields.hpp"

namespace qualify::campaign {

QUALIFY_JSON_FIELDS(RerunRule, passes, of_last)

// A line of a store's index keeps its stamp only if it is spelt as it was.
void to_json(Json& out, const CandidateResult& value) {
  QUALIFY_JSON_WRITE(variant, outcome, server, kernels, reasons, terms)
  if (!value.full_terms.empty()) {
    out["full_terms"] = value.full_terms;
  }
}

void from_json(const Json& in, CandidateResult& value) {
  const auto& fields = in.get_ref<const Json::object_t&>();
  QUALIFY_JSON_READ(variant, outcome, server, kernels, reasons, terms, full_terms)
}

QUALIFY_JSON_FIELDS(EarlierRun, nonce, created, seal, bundle, verdict, smoke, terms, reruns, judged)
QUALIFY_JSON_FIELDS(EarlierRuns, store_found, runs, left_out)

namespace {

std::vector<std::string> subjects_of(const EarlierRun& run, const CandidateResult& judged) {
  std::vector<std::string> subjects;
  for (const auto* digests : {&judged.server, &judged.kernels}) {
    for (const std::string& digest : *digests) {
      subjects.push_back(run.terms_of(judged) + digest);
    }
  }
  return subjects;
}

// The plan is made before any identity is observed, so it must serve whichever one turns up. It is
// shown the runs newest first.
class Relevance {
 public:
  explicit Relevance(const std::vector<EarlierRun>& all) {
    for (const EarlierRun& run : all) {
      for (const CandidateResult& judged : run.judged) {
        if (judged.outcome == judged_as::failed) {
          const std::vector<std::string> subjects = subjects_of(run, judged);
          ever_failed_.insert(subjects.begin(), subjects.end());
        }
      }
    }
  }

  bool bears_on_a_decision(const EarlierRun& run) {
    bool bears = run.suspect();
    for (const CandidateResult& judged : run.judged) {
      if (judged.outcome != judged_as::undecided) {
        bears = is_in_a_window(run, judged) || bears;
        bears = is_latest_failure(run, judged) || bears;
      }
    }
    return bears;
  }

 private:
  bool is_in_a_window(const EarlierRun& run, const CandidateResult& judged) {
    bool within = false;
    for (const std::string& subject : subjects_of(run, judged)) {
      within = (ever_failed_.contains(subject) && ++seen_[subject] <= RerunRule::widest) || within;
    }
    return within;
  }

  // However old, it is named where the campaign has changed since.
  bool is_latest_failure(const EarlierRun& run, const CandidateResult& judged) {
    return judged.outcome == judged_as::failed && failures_.insert(subjects_of(run, judged)).second;
  }

  std::set<std::string> ever_failed_;
  std::map<std::string, std::int64_t> seen_;
  std::set<std::vector<std::string>> failures_;
};

}  // namespace

EarlierRuns runs_worth_naming(std::vector<EarlierRun> all, bool store_found) {
  Relevance relevance(all);
  EarlierRuns named{store_found};
  std::ranges::reverse(all);
  for (EarlierRun& run : all) {
    if (relevance.bears_on_a_decision(run) || std::ssize(named.runs) < RerunRule::widest) {
      named.runs.push_back(std::move(run));
    } else {
      ++named.left_out;
    }
  }
  std::ranges::reverse(named.runs);
  return named;
}

}  // namespace qualify::campaign
