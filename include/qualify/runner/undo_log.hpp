// What a run has changed on this host and has yet to undo, with all that another process needs to
// undo it. It is kept in the user's state folder, so that it outlives the run and its bundle's
// disk.
#pragma once

#include <map>
#include <optional>
#include <vector>

#include "qualify/base/basics.hpp"
#include "qualify/bundle/identity.hpp"
#include "qualify/host/conditions.hpp"
#include "qualify/host/process_tree.hpp"

namespace qualify::runner {

// The last thing that was done to a profile, or was about to be.
struct Change {
  std::string verb;                      // "start" or "stop"
  std::string tree_tag;                  // of the command that does it
  std::vector<host::ProcessId> serving;  // for a stop: the processes that must end
  bool finished = false;
};

struct Undo {
  std::string nonce;
  std::string bundle;  // paths are absolute
  std::string key_file;
  std::string folder;
  std::string campaign;  // JSON, with its private values
  std::string incumbent_address;
  std::string salt;
  std::string host;
  std::string boot_id;
  host::ProcessId owner;
  bool ended = false;  // the run is over, and has told a person what is left to do
  std::map<std::string, Change> changes;  // by profile
  std::string close_tag;   // of the incumbent's `close`, from then until an `open` succeeds
  std::string helper_tag;  // of every outside kernel and harness

  bool not_as_it_was = false;  // restoration has been tried, and has left something to a person
  // The incumbent's, where its `start` would pass on those of whoever runs it.
  std::optional<host::Conditions> conditions;

  // Of a switch: the approved run, and for a switch back, the nonce of the one that it reverses.
  std::string approved_bundle;
  std::string approved_seal;
  std::string reverses;
  // The point of no return: from here on the candidate stays, and only its router is left to open.
  bool switched = false;
  std::map<std::string, bundle::Identity> identities;  // by profile, as they were then

  bool is_switch() const { return !approved_seal.empty(); }
  bool is_switch_back() const { return !reverses.empty(); }
  bool settled() const { return changes.empty() && close_tag.empty() && !not_as_it_was; }
  // Pids and tags mean nothing after a reboot.
  bool of_this_boot() const;
  // The nodes of a cluster share a home folder, and each has a localhost of its own.
  bool of_another_node() const;
  bool owner_runs() const { return of_this_boot() && host::is_running(owner); }
  fs::path file() const;

  void save() const;
  void remove() const;
};

// One spelling for every path to a bundle.
std::string bundle_key(const fs::path& bundle);

// For a run of this process.
Undo begin_undo(Undo facts);

// Those of every run that is going on, was killed, or could not put everything back.
std::vector<Undo> pending_undos();

fs::path undo_folder();

// The undo log of a switch that was made is kept as its way back.

// Keeps it; or, for a switch back, forgets the one that it has reversed.
void settle_way_back(const Undo& undo);
// The latest comes last.
std::vector<Undo> ways_back();

}  // namespace qualify::runner
