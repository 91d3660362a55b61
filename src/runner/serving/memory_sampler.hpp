#pragma once

#include <map>
#include <string>
#include <thread>
#include <vector>

#include "qualify/bundle/records.hpp"
#include "server.hpp"

namespace qualify::runner {

// Where a profile's highest readings are kept up to date, so that a kill does not lose them.
std::string peaks_file(const std::string& profile);

// Journals a list of series, which takes the place of that file.
void record_memory(Recorder& recorder, const std::string& profile, const Json& series);

// Reads the servers' memory from a thread of its own, from its construction until finish().
class MemorySampler {
 public:
  MemorySampler(RunContext& context, const std::vector<Server*>& servers);

  // Takes a last reading, and writes the series into the bundle.
  void finish();

 private:
  struct Subject {
    std::string profile;
    std::vector<host::ProcessId> processes;
    std::map<std::string, bundle::MemorySeries> series;  // by scope
    std::map<std::string, bundle::MemorySeries> peaks;   // the same, with one reading each
  };

  void sample(bool gpus_too);
  void save_peaks(const Subject& subject) const;

  RunContext& context_;
  std::vector<Subject> subjects_;
  std::jthread thread_;
};

}  // namespace qualify::runner
