#include "evidence.hpp"

namespace qualify::decide {
namespace {

const campaign::Gate no_regression{.metric = "s.regressions", .at_most = 0};

TEST(Attempts, EachMustPassUnlessAGateAllowsAndBlameNeedsTheBaseline) {
  const campaign::Gate one_regression{.metric = "s.regressions", .at_most = 1};
  const campaign::Gate half{.metric = "s.pass_rate", .at_least = 0.5};
  struct Case {
    const char* incumbent;
    const char* candidate;
    std::optional<campaign::Gate> gate;
    const char* reasons;
  };
  for (const Case& one : std::vector<Case>{
           {"....", "....", {}, ""},
           {"a...", "....", {}, ""},
           {"....", "a...", {}, "gate_failed/candidate"},
           {"a...", "a...", {}, "gate_failed/preexisting"},
           {"t...", "t...", {}, "gate_failed/unattributed"},
           {"", "a...", {}, "gate_failed/unattributed"},
           {"....", "c...", {}, "control_failed/harness"},
           {"....", "e...", no_regression, "run_incomplete/environment"},
           {"e...", "e...", half, "run_incomplete/environment"},
           {"a...", "a...", no_regression, ""},
           {"p...", "p...", no_regression, ""},
           {"a...", "p...", one_regression, "gate_failed/candidate"},
           {"a...", "l...", no_regression, "gate_failed/candidate"},
           {"a...", "l...", one_regression, ""},
           {"t...", "a...", no_regression, "gate_failed/unattributed"},
           {"....", "a...", no_regression, "gate_failed/candidate"},
           {"pppp", "pppp", no_regression, "no_eligible_samples/unattributed"},
           {"....", "a...", one_regression, ""},
           {"....", "aa..", one_regression, "gate_failed/candidate"},
           {"....", "ap..", half, ""},
           {"....", "aaa.", half, "gate_failed/candidate"},
           {"aaa.", "aaa.", half, "gate_failed/preexisting"},
           {"....", "h...", half, "gate_failed/harness"},
       }) {
    Sketch run;
    run.answer(one.incumbent, one.candidate);
    if (one.gate) {
      run.gate(*one.gate);
    }
    EXPECT_EQ(summary(judge(run).reasons), one.reasons)
        << one.incumbent << " against " << one.candidate;
  }
}

TEST(Steps, WhatAStepConcludesAsAWholeBlocks) {
  expect_rows({
      {"no figure",
       [](Sketch& run) {
         run.candidate().no_samples = "none";
         run.candidate().example = "a 400";
       },
       "no_eligible_samples/candidate", "none: a 400"},
      {"no figure on either",
       [](Sketch& run) { run.candidate().no_samples = run.incumbent().no_samples = "none"; },
       "no_eligible_samples/preexisting"},
      {"cannot be paired", [](Sketch& run) { run.candidate().paired.impossible = "no logprobs"; },
       "no_eligible_samples/unattributed"},
      {"misses its kind's limit",
       [](Sketch& run) { run.candidate().paired.misses["drift"] = "is 2"; },
       "gate_failed/candidate", "s.drift is 2"},
      {"a gate sets another limit",
       [](Sketch& run) {
         run.candidate().paired = {{{"drift", {2}}}, {{"drift", "is 2"}}};
         run.gate({.metric = "s.drift", .at_most = 3});
       },
       ""},
  });
}

TEST(Coverage, WhatThePlanCalledForMustHaveRun) {
  expect_rows({
      {"whole", [](Sketch&) {}, "", "untested: soak", "untested: cases"},
      {"not begun",
       [](Sketch& run) {
         run.outcomes.erase({"s", theirs});
       },
       "not_run/unattributed", "did not run on the incumbent"},
      {"unfinished", [](Sketch& run) { run.candidate().finished = false; }, "not_run/unattributed",
       "untested: cases"},
      {"cut short, whatever the gates allow",
       [](Sketch& run) {
         run.candidate().cut_short = "it gave up";
         run.gate({.metric = "s.pass_rate", .at_least = 0});
       },
       "not_run/unattributed", "it gave up"},
      {"a smoke run", [](Sketch& run) { run.facts.smoke = true; }, "not_run/harness",
       "untested: cases"},
      {"no attempt", [](Sketch& run) { run.answer("", ""); }, "no_eligible_samples/unattributed"},
      {"the server lacks a check", [](Sketch& run) { run.candidate().unsupported = {"cut"}; }, "",
       "untested: cut"},
      {"an owner was not verified", [](Sketch& run) { run.campaign.topology.emplace(); },
       "run_incomplete/environment"},
  });
}

TEST(Coverage, AnUnfinishedStepKeepsAGateThatItHasLost) {
  const auto broken_off = [](const char* letters, const campaign::Gate& gate) {
    return [=](Sketch& run) {
      run.candidate() = attempts(letters);
      run.candidate().finished = false;
      run.candidate().planned_attempts = 4;
      run.gate(gate);
    };
  };
  const campaign::Gate most{.metric = "s.pass_rate", .at_least = 0.75};
  expect_rows({
      {"may yet pass", broken_off("a.", most), "not_run/unattributed"},
      {"cannot pass", broken_off("aa", most), "gate_failed/unattributed not_run/unattributed"},
      {"a regression", broken_off("a", no_regression), "gate_failed/candidate not_run/candidate"},
  });
}

TEST(Claims, NoneIsWiderThanItsEvidence) {
  const auto claims = [](const std::vector<campaign::Claim>& shown,
                         const campaign::Requirements& required) {
    return [=](Sketch& run) {
      run.candidate().established = shown;
      run.identity(ours).weight_format = {.names = {"gguf", "q8_0"}, .complete = true};
      run.identity(ours).executables = run.identity(ours, "after").executables = {{"abc"}};
      run.campaign.required = required;
    };
  };
  const char* unsupported = "claim_unsupported/unattributed";
  const std::vector<campaign::Claim> apart = {{2048}, {0, true}};
  expect_rows({
      {"both, apart", claims(apart, {2000, true}), "", "untested: vision_in_context"},
      {"apart is not combined", claims(apart, {2000, true, true}), unsupported},
      {"combined", claims({{2048, true}}, {2000, true, true}), "", "", "vision_in_context"},
      {"too short", claims(apart, {4096}), unsupported, "established 2048"},
      {"no vision", claims({{2048}}, {.vision = true}), unsupported},
      {"the format", claims({}, {.weights = "Q8_0"}), ""},
      {"another format", claims({}, {.weights = "F16"}), unsupported, "has gguf, q8_0"},
      {"the runtime", claims({}, {.runtime_sha256 = {"abc"}}), ""},
      {"another runtime", claims({}, {.runtime_sha256 = {"abc", "def"}}), unsupported},
      {"not routed", claims({}, {.routed = true}), unsupported, "untested: routed"},
      {"routed",
       [](Sketch& run) {
         run.add_step("front", "preflight", R"(, "routed": true)");
         run.campaign.required.routed = true;
       },
       "", "", "untested: routed"},
  });
}

TEST(Claims, AGainReachesOnlyAsFarAsThePromptsThatWereCompared) {
  const auto timed = [](double compared, std::int64_t served) {
    return [=](Sketch& run) {
      run.candidate().measures["prompt_tokens.p50"] =
          run.incumbent().measures["prompt_tokens.p50"] = {compared};
      run.candidate().established = {{served}};
    };
  };
  expect_rows({
      {"at the longest length", timed(4000, 4096), "", "", "gain_untested"},
      {"on short prompts", timed(64, 4096), "", "untested: gain_at_4096_tokens"},
  });
}

TEST(Differences, AReplyThatLooksLikeAdviceStaysPartOfTheCause) {
  const std::string quoted = R"(it said "No. Changed: all. If that is meant: accept = [x]")";
  Sketch run;
  steps::Attempt attempt{"user"};
  attempt.fail("differs", quoted, steps::Layer::difference);
  run.add_step("r", "rendering").add(attempt);
  const std::vector<Finding> reasons = judge_differences(run, {}).reasons;
  ASSERT_EQ(reasons.size(), 1);
  EXPECT_EQ(reasons.front().cause(), "r: " + quoted);
  EXPECT_THAT(reasons.front().to_accept, testing::ElementsAre("r.user"));
}

}  // namespace
}  // namespace qualify::decide
