// How a server is started, as settings that can be compared and changed one at a time.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "qualify/host/port.hpp"
#include "qualify/host/process.hpp"

namespace qualify::host {

// Stands for a key wherever a launch is written down.
inline constexpr std::string_view secret_mask = "***";

struct LaunchSetting {
  // "program", a flag in its long spelling and without any "no-", or "$VARIABLE".
  std::string name;
  // As they are written; of a variable, its value. As a change, none removes the setting.
  std::vector<std::string> words;
  // The same for two spellings of one setting.
  std::string meaning;

  bool is_variable() const { return name.starts_with('$'); }
  // As it would be typed, with no key: "-ctk q4_0", "NAME=1" or "without --mlock".
  std::string text() const;
};

// The program comes first.
using Launch = std::vector<LaunchSetting>;

// With every key masked.
Launch launch_of(const std::vector<std::string>& arguments,
                 const std::map<std::string, std::string>& variables);
Launch launch_with_keys(const std::vector<std::string>& arguments,
                        const std::map<std::string, std::string>& variables);
std::vector<std::string> arguments_of(const Launch& launch);
// Where a setting names a file in `folder`.
Launch with_whole_paths(Launch launch, const fs::path& folder);

std::vector<LaunchSetting> changes_between(const Launch& from, const Launch& to);
Launch with_changes(Launch launch, const std::vector<LaunchSetting>& changes);

// Makes each use of a flag a setting of its own, where this launch or the other repeats that flag.
Launch with_repeats_apart(const Launch& launch, const Launch& other);

// For a second copy of the server that has `port`: on loopback and "{port}", and without the log,
// the pid file and the other ports that two copies cannot share. 0: it has none yet.
Launch on_a_free_port(Launch launch, std::uint16_t port);

// The keys among a command's arguments and variables.
std::vector<std::string> secrets_of(const Command& command);

// Whether a change may bring other weights.
bool may_change_weights(const LaunchSetting& change);

// These three throw InputError.

// Splits a line as a shell would, and runs nothing. `what` names the line for the error.
std::vector<std::string> shell_words(const std::string& line, std::string_view what);

// What a user's words change in a launch: variables, a program and flags, in a shell's order. A
// file that they name is given its whole path.
std::vector<LaunchSetting> changes_asked_for(const Launch& launch, std::vector<std::string> words);

// The change that takes away the flag or variable that `word` names.
LaunchSetting removal_of(const Launch& launch, const std::string& word);

// A server that runs on this host, with all that it takes to start it once more.
struct RunningServer {
  std::vector<ProcessId> processes;
  // With its keys, so that nothing of it may be written.
  Command command;
  std::string systemd_unit;  // empty if it is none

  Launch launch() const;
  // `command` in this server's folder, as its user and with its variables and limits, less the
  // variables in `unset`. Each mask takes its key. Throws InputError if it has no such key.
  Command like_it(Command other, const std::vector<std::string>& unset) const;
};

// Throws InputError, saying why, if no such copy can be made of what listens there.
RunningServer running_server_at(const Endpoint& endpoint);

// The launch that an identity's sidecar shows, with whole paths, and on a free port. It has only
// the variables that count towards identity. Empty if no process on that host was seen.
Launch launch_in_sidecar(const std::string& sidecar);

// Empty if `copy` is likely to fit beside the server.
std::string why_no_room_for(const Command& copy, const RunningServer& server);

}  // namespace qualify::host
