#include "qualify/steps/action.hpp"

#include <gmock/gmock.h>

namespace qualify::steps {
namespace {

using testing::ElementsAre;

std::vector<std::string> statuses_in(const std::string& junit) {
  HarnessRun run;
  add_harness_results({junit}, {}, run);
  std::vector<std::string> statuses(run.cases.size());
  std::ranges::transform(run.cases, statuses.begin(), &HarnessCase::status);
  return statuses;
}

TEST(JUnitResults, AStatusAloneCanKeepACaseFromPassing) {
  EXPECT_THAT(statuses_in(R"(<testsuite><testcase status="run"/><testcase status="disabled"/>
      <testcase status="fail"/><testcase status="ERROR"/></testsuite>)"),
              ElementsAre("passed", "skipped", "failed", "error"));
}

TEST(JUnitResults, ASuiteThatBrokeOutsideItsCasesIsAnError) {
  for (const char* junit : {R"(<testsuite errors="1"><testcase/></testsuite>)",
                            R"(<testsuites failures="1"><testcase/></testsuites>)",
                            "<testsuite><testcase/><error/></testsuite>"}) {
    EXPECT_THAT(statuses_in(junit), ElementsAre("passed", "error")) << junit;
  }
}

}  // namespace
}  // namespace qualify::steps
