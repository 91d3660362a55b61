// What a process inherits from whoever starts it. A server that qualify starts again would have
// qualify's, unless it is given its own back.
#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "qualify/host/process_tree.hpp"

namespace qualify::host {

struct Conditions {
  int nice = 0;
  int scheduler = 0;
  int io_priority = 0;
  std::string oom_score_adj;
  std::vector<int> cpus;
  std::vector<std::array<std::uint64_t, 2>> limits;  // soft and hard, by the number of the resource
  std::map<std::string, std::string> variables;      // those of is_given_back()
};

// Nothing if the server has gone, or if it is a systemd service, which inherits from no command.
std::optional<Conditions> conditions_of(ProcessId server);

// Whether the command only asks a service manager or a container engine to do the starting.
bool hands_over_to_a_manager(const std::vector<std::string>& arguments);

// A variable that counts towards identity, holds no key, and is no list that a script may add to.
bool is_given_back(const std::string& name, const std::string& value);

// What this process lacks the privilege to give a child, such as "nice value". Empty if nothing.
std::string out_of_reach(const Conditions& conditions);

// For a server that has started: its command may have had a `nice` of its own, which adds up.
void settle_nice_value(ProcessId server, int nice);

}  // namespace qualify::host
