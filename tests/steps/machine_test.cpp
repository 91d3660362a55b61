#include "qualify/steps/machine.hpp"

#include <gmock/gmock.h>

#include <nlohmann/json.hpp>

#include "qualify/base/errors.hpp"
#include "qualify/steps/kinds.hpp"

namespace qualify::steps {
namespace {

class MachineReplay : public testing::Test {
 protected:
  MachineReplay() {
    plan_.campaign = campaign::load_campaign_text("test.json", R"({
        "candidate": {"url": "http://127.0.0.1:1"},
        "step": [{"kind": "cases", "count": 3, "concurrency": 2}]})",
                                                  step_kinds())
                         .campaign;
    StepMachine live = fresh_machine();
    for (auto actions = live.take_actions(); !actions.empty(); actions = live.take_actions()) {
      for (Action& action : actions) {
        stored_.push_back({std::move(action), protocol::Exchange{.status = 500}});
        live.observe(stored_.back());
      }
    }
  }

  StepMachine fresh_machine() const {
    StepMachine machine({&plan_, &plan_.campaign.steps.front(), &plan_.campaign.profiles.front()},
                        {});
    while (machine.paused()) {
      machine.resume();
    }
    return machine;
  }

  Outcome replay() const {
    StepMachine machine = fresh_machine();
    for (const Observation& observation : stored_) {
      machine.observe(observation_from_json(parse_json(to_line(observation))));
    }
    return machine.outcome();
  }

  std::vector<Observation>& stored() { return stored_; }

 private:
  campaign::Plan plan_;
  std::vector<Observation> stored_;
};

TEST_F(MachineReplay, TheStoredObservationsCompleteIt) {
  const Outcome outcome = replay();
  EXPECT_TRUE(outcome.complete());
  EXPECT_EQ(outcome.verdicts.size(), 3);
  EXPECT_EQ(outcome.passes(), 0);
}

TEST_F(MachineReplay, AMissingObservationLeavesItUnfinished) {
  stored().erase(stored().begin() + 1);
  EXPECT_FALSE(replay().finished);
}

TEST_F(MachineReplay, AnExtraObservationIsRefused) {
  stored().push_back(stored().front());
  EXPECT_THROW(replay(), VerifyError);
}

TEST_F(MachineReplay, AnObservationBeforeItsTurnIsRefused) {
  std::swap(stored().front(), stored().back());
  EXPECT_THROW(replay(), VerifyError);
}

TEST_F(MachineReplay, AnAlteredRequestIsRefused) {
  std::get<HttpAction>(stored().back().action.request).call.body += ' ';
  EXPECT_THROW(replay(), VerifyError);
}

}  // namespace
}  // namespace qualify::steps
