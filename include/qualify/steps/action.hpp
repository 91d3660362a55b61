// All that a step can ask of the world, and what comes back. An action with its result is one line
// of a bundle's observations.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <variant>

#include "qualify/evidence/json.hpp"
#include "qualify/protocol/exchange.hpp"
#include "qualify/steps/harness_action.hpp"
#include "qualify/steps/kernel_action.hpp"

namespace qualify::steps {

struct HttpAction {
  static constexpr const char* type = "http";
  using Result = protocol::Exchange;

  protocol::HttpCall call;
  std::optional<std::int64_t> max_tokens;     // sizes the wait for a whole reply
  std::optional<std::size_t> hang_up_after;   // this many events with output
  std::optional<std::int64_t> not_before_us;  // on the clock of the exchanges

  bool operator==(const HttpAction&) const = default;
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

using Request = std::variant<HttpAction, WaitAction, KernelAction, VitalsAction, HarnessAction>;
// The alternatives are in the same order.
using Result = std::variant<HttpAction::Result, WaitAction::Result, KernelAction::Result,
                            VitalsAction::Result, HarnessAction::Result>;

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
Observation observation_from_json(const evidence::Json& fields);

}  // namespace qualify::steps
