// What the journal can say. A record states a fact; what the fact means is for the gate to decide.
// Every field is public, so none may hold a path, an address, a pid or a command.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "qualify/base/json.hpp"

namespace qualify::bundle {

// A file that was whole when the record was written.
struct FileReference {
  std::string name;
  std::string sha256;

  bool operator==(const FileReference&) const = default;
};

// When, in a profile's part of the run, something was observed.
namespace moment {
inline constexpr const char* frozen = "frozen";      // before it was started: its files alone
inline constexpr const char* before = "before";      // serving, before its first probe
inline constexpr const char* probing = "probing";    // not ready while a request is long overdue
inline constexpr const char* after = "after";        // after its last probe
inline constexpr const char* restored = "restored";  // the incumbent, when the trial is over
}  // namespace moment

struct PhaseEntered {
  static constexpr const char* type = "phase";
  std::string phase;
};

// Written, and synced, before the host is changed.
struct ChangeIntended {
  static constexpr const char* type = "change_intended";
  std::string profile;
  std::string change;  // "start" and "stop" undo each other, as do "close" and "open"
};

struct ChangeEnded {
  static constexpr const char* type = "change_ended";
  std::string profile;
  std::string change;
  bool succeeded = false;
  std::optional<double> seconds;  // that a start or a stop took
};

struct IdentityObserved {
  static constexpr const char* type = "identity";
  std::string profile;
  std::string moment;
  FileReference file;
};

struct StateObserved {
  static constexpr const char* type = "state";
  std::string profile;
  std::string moment;
  bool ready = false;
  std::optional<std::int64_t> requests_in_progress;  // absent where the server has no gauge
  bool stop_pending = false;                         // it was told to stop, and has not yet
};

struct MemoryObserved {
  static constexpr const char* type = "memory";
  std::string profile;
  FileReference file;
};

struct SnapshotTaken {
  static constexpr const char* type = "snapshot";
  std::string moment;
  FileReference file;
};

// The host of the topology that has the role is the one that it should be.
struct OwnerVerified {
  static constexpr const char* type = "owner";
  std::string role;
  std::string owner;  // its name in the campaign
};

// What a server's log said of its start, and what was free just before. Absent where not known.
struct StartupObserved {
  static constexpr const char* type = "startup";
  std::string profile;
  std::optional<double> free_mib;  // on the GPUs that it may use, or else in main memory
  std::optional<double> weights_mib;
  std::optional<double> kv_mib;
  std::optional<std::int64_t> kv_tokens;
  std::optional<double> offloaded_mib;
  std::optional<std::int64_t> gpu_layers;
  std::optional<std::int64_t> total_layers;
};

// Cached copies of a profile's files were given back to the kernel, or were to be.
struct PageCacheReclaimed {
  static constexpr const char* type = "page_cache";
  std::string profile;
  std::string skipped_because;  // empty if it was done
  std::int64_t cached_before_mib = 0;
  std::int64_t cached_later_mib = 0;  // once the profile's reclaim_delay had passed
  std::int64_t free_before_mib = 0;
  std::int64_t free_later_mib = 0;
  bool ready_later = false;
};

// Written before the actions start, so that none can be tried and then forgotten.
struct ActionsStarted {
  static constexpr const char* type = "actions";
  std::string step;
  std::string profile;
  std::uint64_t count = 0;
};

struct ReceiptWritten {
  static constexpr const char* type = "receipt";
  FileReference file;
};

// Something other than a probe went wrong.
struct FailureObserved {
  static constexpr const char* type = "failure";
  std::string profile;  // empty if it concerns none
  std::string cause;
  std::string message;
};

// The profile's trial went no further, since that step had refused it and the run has a budget.
struct TrialEnded {
  static constexpr const char* type = "trial_ended";
  std::string profile;
  std::string step;
};

// In a switch: the candidate has been verified, and stays in the incumbent's place.
struct Switched {
  static constexpr const char* type = "switched";
};

// Another process has taken over from one that was killed.
struct RunReopened {
  static constexpr const char* type = "run_reopened";
};

// A run that was cut short goes on from where it was.
struct RunResumed {
  static constexpr const char* type = "run_resumed";
  std::string at;  // RFC 3339, in UTC
};

struct RunEnded {
  static constexpr const char* type = "run_ended";
  int signal = 0;  // that interrupted the run, if one did
};

using Record = std::variant<PhaseEntered, ChangeIntended, ChangeEnded, IdentityObserved,
                            StateObserved, MemoryObserved, ActionsStarted, ReceiptWritten,
                            FailureObserved, RunReopened, RunEnded, SnapshotTaken, OwnerVerified,
                            StartupObserved, PageCacheReclaimed, RunResumed, TrialEnded, Switched>;

void to_json(Json& out, const FileReference& value);
void from_json(const Json& in, FileReference& value);
void to_json(Json& out, const StartupObserved& value);

Json record_to_json(const Record& record);
Record record_from_json(const Json& fields);

// Binds one step's observations of one profile to the plan and to what answered.

struct Receipt {
  std::string step;
  std::string profile;
  std::string plan_sha256;
  std::string identity_digest;
  // How many file digests in that identity came from the cache instead of a fresh read.
  std::uint64_t reused_digests = 0;
  // For a kernel step, what ran the kernels: "host", or "cuda" and the GPU's name.
  std::string executor;
  std::uint64_t observation_count = 0;
  std::vector<FileReference> segments;
};

void to_json(Json& out, const Receipt& value);
void from_json(const Json& in, Receipt& value);

// A profile's memory by one measure, sampled while it was probed.
struct MemorySeries {
  std::string scope;  // one of memory_scope
  std::vector<std::int64_t> at_ms;
  std::vector<double> mib;
  // What the server was read to take when newly started; 0 if it was only seen warm. Empty in
  // 0.1.0.
  std::optional<double> fresh_mib;
};

namespace memory_scope {
inline constexpr const char* host = "host";                  // the process tree, in main memory
inline constexpr const char* proportional = "proportional";  // the same, with each page once
inline constexpr const char* gpu = "gpu";                    // the process tree, on the GPUs
inline constexpr const char* whole_gpu = "whole_gpu";        // everything on the GPUs
}  // namespace memory_scope

void to_json(Json& out, const MemorySeries& value);
void from_json(const Json& in, MemorySeries& value);

}  // namespace qualify::bundle

// The causes in a journal's failure records. A start-up failure that the server's log explains has
// the name that protocol::StartupFailure gives it.

namespace qualify::bundle::cause {

inline constexpr const char* not_serving = "not_serving";  // one that qualify does not start
inline constexpr const char* port_taken = "port_taken";
inline constexpr const char* device_reservation = "device_reservation";
inline constexpr const char* start_failed = "start_failed";
inline constexpr const char* ready_timeout = "ready_timeout";
inline constexpr const char* model_unknown = "model_unknown";
inline constexpr const char* crashed = "crashed";
inline constexpr const char* stalled = "stalled";  // when the run was cut short
inline constexpr const char* still_busy = "still_busy";
inline constexpr const char* stop_failed = "stop_failed";
inline constexpr const char* max_downtime = "max_downtime";
inline constexpr const char* budget = "budget";
inline constexpr const char* close_failed = "close_failed";
inline constexpr const char* check_failed = "check_failed";  // of the snapshot, before the trial
inline constexpr const char* no_owner = "no_owner";
inline constexpr const char* wrong_owner = "wrong_owner";
inline constexpr const char* identity_changed = "identity_changed";  // when the run was resumed
inline constexpr const char* not_as_qualified = "not_as_qualified";  // in a switch
inline constexpr const char* unwell_after_reclaim = "unwell_after_reclaim";
inline constexpr const char* file_error = "file_error";
inline constexpr const char* harness_error = "harness_error";

}  // namespace qualify::bundle::cause
