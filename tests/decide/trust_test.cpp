#include "evidence.hpp"

namespace qualify::decide {
namespace {

using Rule = std::optional<campaign::RerunRule>;

// Earlier runs, oldest first: `F` failed, `.` passed, and `?` could not tell.
auto after(std::string_view past, const Rule& then = {}, const Rule& now = {}) {
  return [=](Sketch& run) {
    run.campaign.reruns = now;
    run.facts.earlier.emplace();
    for (const char letter : past) {
      const char* outcome = letter == 'F' ? "failed" : "undecided";
      run.facts.earlier->runs.push_back(
          {.verdict = "known",
           .reruns = then,
           .judged = {{.outcome = letter == '.' ? "passed" : outcome, .server = {ours}}}});
    }
  };
}

TEST(Lineage, AFailureBlocksUntilEnoughCleanRunsClearIt) {
  const Rule two_of_three{{2, 3}};
  const Rule lenient{{1, 1}};
  const char* blocked = "earlier_failure/unattributed";
  const auto failed_but = [](const std::function<void(campaign::EarlierRun&)>& change) {
    return [=](Sketch& run) {
      after("F")(run);
      change(run.facts.earlier->runs.front());
    };
  };
  expect_rows(
      {
          {"none failed", after(".?"), ""},
          {"two clean runs", after("F."), blocked, "--excuse"},
          {"three clean runs", after("F.."), "", "rerun_allowed"},
          {"three that are not in a row", after("F.F."), blocked},
          {"a rule added afterwards", after("F..", {}, two_of_three), ""},
          {"too few passes", after("F", two_of_three, two_of_three), blocked, "1 of the last 2"},
          {"enough", after("F.", two_of_three, two_of_three), "", "2 of the last 3"},
          {"undecided runs do not count", after("F??", two_of_three, two_of_three), blocked},
          {"a second failure", after("F..F", two_of_three, two_of_three), "", "rerun_allowed"},
          {"two in a row", after(".FF", two_of_three, two_of_three), blocked},
          {"a rule made up afterwards", after("F", {}, lenient), blocked},
          {"a rule eased afterwards", after("F", two_of_three, lenient), blocked},
          {"another candidate", failed_but([](auto& one) { one.judged[0].server = {"other"}; }),
           ""},
          {"other terms", failed_but([](auto& one) { one.terms = "other"; }), "",
           "campaign_changed"},
          {"a bundle that may hide one",
           failed_but([](auto& one) { one = {.bundle = "unverifiable"}; }),
           "earlier_failure/environment"},
      },
      [](const Evidence& run) { return judge_lineage(run, {}); });
}

TEST(Lineage, AFailureIsFoundUnderTheDigestOfTheFirstRelease) {
  Sketch run;
  after("F")(run);
  for (const char* moment : {"before", "after"}) {
    run.identity(ours, moment).digest = "with its packages";
    run.identity(ours, moment).mapped_digest = ours;
  }
  const LineageFindings found = judge_lineage(run, {});
  EXPECT_EQ(summary(found.reasons), "earlier_failure/unattributed");
  // Or a mended Python source would inherit a failure of this run.
  EXPECT_THAT(found.judged.server, testing::ElementsAre("with its packages"));
}

TEST(Lineage, OnlyWhatTheCandidateDidWrongIsAFailure) {
  struct Case {
    std::vector<Finding> reasons;
    const char* outcome;
    bool smoke = false;
  };
  const Finding missed{reason::gate_failed, "s", Attribution::candidate};
  for (const Case& one : std::vector<Case>{
           {{}, "passed"},
           {{missed}, "failed"},
           {{missed, {reason::run_incomplete, "", Attribution::environment}}, "failed"},
           {{{reason::run_incomplete, "", Attribution::candidate}}, "failed"},
           {{{reason::claim_unsupported}}, "failed"},
           {{{reason::claim_unsupported}, {reason::not_run}}, "undecided"},
           {{{reason::run_incomplete, "", Attribution::environment}}, "undecided"},
           {{{reason::gate_failed, "s", Attribution::harness}}, "undecided"},
           {{{reason::gate_inconclusive}}, "undecided"},
           {{missed}, "undecided", true},
       }) {
    Sketch run;
    run.facts.smoke = one.smoke;
    EXPECT_EQ(judge_lineage(run, {one.reasons}).judged.outcome, one.outcome)
        << summary(one.reasons);
  }
}

const Parties parties{{.reviewers = 1,
                       .authors = {"Ana Silva", "Émile Roy <emile@localhost>"},
                       .models = {"Qwen/Qwen3-8B"}},
                      "ci",
                      {"0123abcd"}};

TEST(SignOffs, AReviewerMustBeSomeoneElse) {
  struct Case {
    const char* key;
    bundle::SignOff review;
    const char* why;
  };
  const char* author = "it is by an author";
  const char* model = "it is by the model under test";
  for (const Case& one : std::vector<Case>{
           {"bo", {"Bo", {"llama-3-70b"}}, ""},
           {"ci", {"Bo"}, "it is signed with the key that made the run"},
           {"bo", {"ana  SILVA"}, author},
           {"bo", {"Ana Silva (release team)"}, author},
           {"bo", {"émile roy"}, author},
           {"bo", {"qwen3-8b"}, model},
           {"bo", {"Bo", {"qwen3_8b-Q8_0.gguf"}}, model},
           {"bo", {"Bo", {"0123abcd"}}, model},
       }) {
    EXPECT_EQ(disqualification(parties, one.review, one.key), one.why) << one.review.name;
  }
}

TEST(SignOffs, TrustedOnesHoldBackOrConfirmAndNeverOverride) {
  struct Signed {
    const char* key;
    const char* disposition;
    const char* name = key;
    const char* verdict = "promote";
  };
  struct Case {
    const char* name;
    std::int64_t reviewers;
    std::vector<Signed> sign_offs;
    const char* result;
    Decision so_far = {};
  };
  const Signed approval{"cy", "approve"};
  for (const Case& one : std::vector<Case>{
           {"none needed", 0, {}, "promote"},
           {"approved", 0, {approval}, "promoted"},
           {"by a stranger", 0, {{"eve", "approve"}}, "promote"},
           {"a review is missing", 1, {approval}, "blocked"},
           {"a stranger's review", 1, {{"eve", "accept"}}, "blocked"},
           {"over another verdict", 1, {{"bo", "accept", "bo", "do_not_promote"}}, "blocked"},
           {"reviewed and approved", 1, {{"bo", "accept"}, approval}, "promoted"},
           {"two names, one key", 2, {{"bo", "accept"}, {"bo", "accept", "someone"}}, "blocked"},
           {"two keys, one name", 2, {{"bo", "accept"}, {"cy", "accept", "Bo"}}, "blocked"},
           {"two reviewers", 2, {{"bo", "accept"}, {"cy", "accept"}}, "promote"},
           {"rejected", 0, {approval, {"bo", "reject"}, {"bo", "comment"}}, "blocked"},
           {"and relented", 0, {approval, {"bo", "reject"}, {"bo", "accept"}}, "promoted"},
           {"a stranger's rejection", 0, {approval, {"eve", "reject"}}, "promoted"},
           {"a what-if", 0, {approval}, "promote", {.what_if = true}},
       }) {
    Parties these = parties;
    these.policy.reviewers = one.reviewers;
    std::vector<OpenedSignOff> all;
    bundle::Subjects earlier;
    for (const Signed& each : one.sign_offs) {
      all.push_back({{{each.name, {}, each.disposition, {}, each.verdict}, each.key, earlier},
                     std::to_string(all.size())});
      earlier[all.back().file] = {};
    }
    const SignOffFindings found = judge_sign_offs(these, all, {"bo", "cy"}, one.so_far);
    const char* allowed = found.promoted ? "promoted" : "promote";
    EXPECT_STREQ(found.promote() ? allowed : "blocked", one.result) << one.name;
  }
}

}  // namespace
}  // namespace qualify::decide
