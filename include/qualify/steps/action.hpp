// One run of an outside harness. Its command line, log and result files are private, so all that is
// observed of it is this reduction, with the digests of the files that it was made from.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <tuple>
#include <variant>
#include <vector>

#include "qualify/base/json.hpp"
#include "qualify/campaign/value.hpp"
#include "qualify/protocol/exchange.hpp"
#include "qualify/top_p/kernel_action.hpp"

namespace qualify::steps {

struct HarnessCase {
  std::string id;
  std::string status;  // "passed", "failed", "error" or "skipped"
};

struct HarnessRun {
  std::string cause;  // why there are no results to judge; else empty
  std::string message;
  int exit_code = 0;
  std::int64_t elapsed_us = 0;
  std::vector<std::string> file_sha256s;
  std::vector<HarnessCase> cases;
  std::map<std::string, double> scores;  // those that the step declares
};

struct HarnessAction {
  static constexpr const char* type = "harness";
  using Result = HarnessRun;

  bool operator==(const HarnessAction&) const = default;
};

// All that a step can ask of the world, and what comes back. An action with its result is one line
// of a bundle's observations.

struct HttpAction {
  static constexpr const char* type = "http";
  using Result = protocol::Exchange;

  protocol::HttpCall call;
  std::optional<std::int64_t> max_tokens;     // sizes the wait for a whole reply
  std::optional<std::size_t> hang_up_after;   // this many events with output
  std::optional<std::int64_t> not_before_us;  // on the clock of the exchanges
  // In place of the profile's own: the digest of a listed model, or a name that none has.
  std::string model;
  // It only finds how long a prompt is. That changes nothing that is sent.
  bool only_counts = false;

  bool operator==(const HttpAction& other) const {
    return std::tie(call, max_tokens, hang_up_after, not_before_us, model) ==
           std::tie(other.call, other.max_tokens, other.hang_up_after, other.not_before_us,
                    other.model);
  }
};

struct ClockReading {
  std::int64_t now_us = 0;
};

struct WaitAction {
  static constexpr const char* type = "wait";
  using Result = ClockReading;

  std::int64_t duration_us = 0;

  bool operator==(const WaitAction&) const = default;
};

// All are absent for a server whose processes cannot be seen.
struct Vitals {
  std::optional<bool> same_processes;  // those whose identity was observed still run
  std::optional<std::int64_t> host_kib;
  std::optional<std::int64_t> gpu_kib;
};

struct VitalsAction {
  static constexpr const char* type = "vitals";
  using Result = Vitals;

  bool operator==(const VitalsAction&) const = default;
};

// The names of models are private, so each stands as the start of its digest.
struct ModelList {
  std::string asked;  // the profile's own
  std::vector<std::string> listed;
  std::vector<std::string> loaded;  // the others that can be asked with no harm to that one
};

struct ModelsAction {
  static constexpr const char* type = "models";
  using Result = ModelList;

  bool operator==(const ModelsAction&) const = default;
};

struct Disputes {
  std::set<std::string> names;
};

// Waits for the step's other profiles. Once each has ended or waits too, the earliest turn goes on,
// and learns what the others dispute.
struct MeetAction {
  static constexpr const char* type = "meet";
  using Result = Disputes;

  int turn = 0;
  std::set<std::string> disputed;

  bool operator==(const MeetAction&) const = default;
};

struct TimeLeft {
  std::int64_t now_us = 0;
  std::optional<std::int64_t> left_us;  // of the step's share of the budget and the downtime
};

struct BudgetAction {
  static constexpr const char* type = "budget";
  using Result = TimeLeft;

  bool operator==(const BudgetAction&) const = default;
};

struct Relaunch {
  bool done = false;  // false if the server is not the run's own, or there is no time
};

// Stops the server and starts it again.
struct RelaunchAction {
  static constexpr const char* type = "relaunch";
  using Result = Relaunch;

  bool operator==(const RelaunchAction&) const = default;
};

using Request = std::variant<HttpAction, WaitAction, KernelAction, VitalsAction, HarnessAction,
                             ModelsAction, MeetAction, BudgetAction, RelaunchAction>;
// The alternatives are in the same order.
using Result = std::variant<HttpAction::Result, WaitAction::Result, KernelAction::Result,
                            VitalsAction::Result, HarnessAction::Result, ModelsAction::Result,
                            MeetAction::Result, BudgetAction::Result, RelaunchAction::Result>;

struct Action {
  std::uint64_t id = 0;  // counts up within one step on one profile
  Request request;
};

struct Observation {
  Action action;
  Result result;
};

// One line of JSON.
std::string to_line(const Observation& observation);
Observation observation_from_json(const Json& fields);

// Reduces an outside harness's result files to facts that may be published.

// Adds the cases and the step's declared scores from each file, JUnit XML or JSON. A file that
// cannot be understood sets the run's cause. No message or output of the harness is taken over.
void add_harness_results(const std::vector<std::string>& files, const campaign::Value& settings,
                         HarnessRun& run);

}  // namespace qualify::steps
