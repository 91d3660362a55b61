// What a server's start-up log says about why it failed and how much memory it took. The result
// holds no text of the log, so it may be published.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

namespace qualify::protocol {

enum class StartupFailure {
  device_reservation,
  weights_do_not_fit,
  kv_does_not_fit,
  out_of_memory,  // at a stage that the log does not tell
  port_taken,
  bad_flag,
  model_unreadable,
};

std::string_view name_of(StartupFailure failure);
std::string_view describe(StartupFailure failure);

struct StartupFacts {
  std::optional<StartupFailure> failure;  // the first, since generic errors follow it
  std::optional<double> weights_mib;
  std::optional<double> kv_mib;
  std::optional<std::int64_t> kv_tokens;
  std::optional<double> offloaded_mib;  // weights left in host memory by a server that uses a GPU
  std::optional<std::int64_t> gpu_layers;
  std::optional<std::int64_t> total_layers;
};

// Takes no dialect, because a server that fails to start is never recognised.
StartupFacts read_startup_log(std::string_view log);

}  // namespace qualify::protocol
