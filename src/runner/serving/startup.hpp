// The memory side of one start: whether there is room for it, and what it ran out of.
#pragma once

#include <optional>
#include <string>

#include "context.hpp"
#include "qualify/host/process.hpp"
#include "qualify/protocol/startup_log.hpp"

namespace qualify::runner {

class Startup {
 public:
  // `command` is the server's own, or has no arguments. `weight_bytes` is 0 if they are not known.
  Startup(RunContext& context, const campaign::Profile& profile, host::Command command,
          std::uint64_t weight_bytes);

  // Throws TrialFailure if the server would reserve more of a GPU than any of them has free.
  void require_room();

  // Journals the sizes that the log reports. Gives the class of failure, if the log or the memory
  // shows one.
  std::optional<protocol::StartupFailure> conclude(std::string_view log) const;

 private:
  RunContext& context_;
  const campaign::Profile& profile_;
  host::Command command_;
  double weights_mib_;
  std::optional<double> free_mib_;
  std::optional<std::int64_t> oom_kills_;
};

}  // namespace qualify::runner
