// The causes in a journal's failure records. A start-up failure that the server's log explains has
// the name that protocol::StartupFailure gives it.
#pragma once

namespace qualify::evidence::cause {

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
inline constexpr const char* close_failed = "close_failed";
inline constexpr const char* check_failed = "check_failed";  // of the snapshot, before the trial
inline constexpr const char* no_owner = "no_owner";
inline constexpr const char* wrong_owner = "wrong_owner";
inline constexpr const char* identity_changed = "identity_changed";  // when the run was resumed
inline constexpr const char* unwell_after_reclaim = "unwell_after_reclaim";
inline constexpr const char* file_error = "file_error";
inline constexpr const char* harness_error = "harness_error";

}  // namespace qualify::evidence::cause
