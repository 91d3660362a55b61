#pragma once

#include <map>
#include <string>
#include <thread>
#include <vector>

#include "qualify/evidence/memory.hpp"
#include "server.hpp"

namespace qualify::runner {

// Reads the servers' memory from a thread of its own, from its construction until finish().
class MemorySampler {
 public:
  MemorySampler(Stage& stage, const std::vector<Server*>& servers);

  // Takes a last reading, and writes the series into the bundle.
  void finish();

 private:
  struct Subject {
    std::string profile;
    std::vector<host::ProcessId> processes;
    std::map<std::string, evidence::MemorySeries> series;  // by scope
  };

  void sample(bool gpus_too);

  Stage& stage_;
  std::vector<Subject> subjects_;
  std::jthread thread_;
};

}  // namespace qualify::runner
