#pragma once

#include <cstdint>
#include <exception>
#include <functional>
#include <string>

namespace qualify::runner {

// How a run tells a person what it is doing. No call may throw: a closed terminal is no reason to
// leave the incumbent down.
class Progress {
 public:
  virtual ~Progress() = default;

  // A piece of work, which lasts until the next one begins.
  virtual void begin(const std::string& what) noexcept = 0;
  // Called often, with a total of 0 while there is nothing to count. `remark` is asked only when a
  // line is drawn.
  using Remark = std::function<std::string()>;
  virtual void advance(std::uint64_t done, std::uint64_t total, const Remark& remark) noexcept = 0;
  void advance(std::uint64_t done, std::uint64_t total) noexcept { advance(done, total, {}); }
  // May name paths and commands, since it goes into no bundle.
  virtual void warn(const std::string& message) noexcept = 0;

  // Does the work, and only warns of what it throws, after `lead`.
  void or_warn(const auto& work, const std::string& lead = "") noexcept {
    try {
      work();
    } catch (const std::exception& error) {
      warn(lead + error.what());
    }
  }
};

}  // namespace qualify::runner
