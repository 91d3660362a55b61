// What a fan-out has begun, with all that another process needs to end it. Whatever must be undone
// is saved before it is done.
#pragma once

#include <chrono>
#include <map>
#include <optional>
#include <set>
#include <vector>

#include "qualify/base/basics.hpp"
#include "qualify/campaign/targets.hpp"

namespace qualify::fan_out {

using Clock = std::chrono::steady_clock;

// Ours. The rest are Slurm's, which a job that runs `via` a command borrows.
inline constexpr const char* waiting = "WAITING";
inline constexpr const char* not_submitted = "NOT_SUBMITTED";
inline constexpr const char* requeued = "REQUEUED";
inline constexpr const char* forgotten = "UNKNOWN";

inline constexpr int signal_base = 128;

struct Job {
  std::string target;
  std::string run;        // "h100", or "h100.2" for a repeat
  std::size_t shard = 0;  // counts from 1; 0 if the run is not split
  std::string campaign_digest;
  std::string id;
  std::string state = waiting;
  bool ended = false;
  std::optional<int> exit_code;  // 128 + N for signal N
  std::string refusal;           // why it was not submitted, or was given up

  std::string name() const { return shard == 0 ? run : run + "/" + std::to_string(shard); }
  // For a run that reached its decision, whichever that was.
  bool ran_to_its_end() const;
  // "the job was cancelled", and the like.
  std::string cause() const;
  void end(std::string last_state);
};

struct State {
  fs::path folder;    // paths are absolute
  std::string label;  // the name of every job, and of no other fan-out's
  std::string campaign_name;
  std::string campaign_digest;
  std::string campaign_file;
  std::string key_file;
  std::string store;
  std::string program;
  std::string allowed;
  bool all_pairs = false;
  bool smoke = false;
  std::string campaign;  // JSON, with its private values
  std::vector<campaign::Target> targets;

  std::vector<Job> jobs;
  std::map<std::string, std::string> trees;      // by target: the tag of its jobs' commands
  std::map<std::string, std::string> acquiring;  // by target: the tag of an `acquire` under way
  std::set<std::string> rented;                  // `acquire` has begun, whatever came of it
  std::set<std::string> released;

  static State load(const fs::path& folder);
  void save() const;

  const campaign::Target& target_of(const Job& job) const;
  fs::path campaign_folder() const;
  fs::path bundle_of(const Job& job) const;
  fs::path log_of(const Job& job) const;
  std::vector<std::string> run_command(const Job& job) const;
};

fs::path private_file(const fs::path& folder, const std::string& name);

}  // namespace qualify::fan_out
