// What every part of a run shares.
#pragma once

#include <chrono>
#include <stdexcept>
#include <string>

#include "qualify/campaign/plan.hpp"
#include "qualify/client/client.hpp"
#include "qualify/host/hashing.hpp"
#include "recorder.hpp"

namespace qualify::runner {

// Ends the trial. The record goes into the journal, and what() to the operator alone.
class TrialFailure : public std::runtime_error {
 public:
  TrialFailure(evidence::FailureObserved failure, const std::string& private_detail = "");
  evidence::FailureObserved record;
};

struct Stage {
  const campaign::LoadedCampaign& loaded;
  campaign::Plan plan;
  std::string salt;
  Recorder& recorder;
  Progress& progress;
  evidence::MachineIdentity machine;
  client::Client client;

  // Whether a signal has come that should end the work at hand.
  bool interrupted() const;
  void throw_if_interrupted() const;

  // Both ask `done` until it holds or `seconds` have passed, and say which. The first throws
  // Interrupted; the second pays no heed to signals.
  bool wait_until(double seconds, const std::function<bool()>& done) const;
  bool outwait(double seconds, const std::function<bool()>& done) const;

  host::HashOptions hashing() const;

  // Runs `work`, and journals whatever it throws. Returns whether it ended well.
  bool attempt(const std::function<void()>& work) const;
};

std::chrono::milliseconds to_duration(double seconds);

}  // namespace qualify::runner
