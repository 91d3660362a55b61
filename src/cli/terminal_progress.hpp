// Progress on standard error: one line that redraws itself at a terminal, and plain lines
// elsewhere.
#pragma once

#include <chrono>
#include <memory>
#include <string>

#include "command.hpp"
#include "qualify/runner/progress.hpp"

namespace spdlog {
class logger;
}

namespace qualify::cli {

class TerminalProgress : public runner::Progress {
 public:
  TerminalProgress();

  void begin(const std::string& what) noexcept override;
  void advance(std::uint64_t done, std::uint64_t total, const Remark& remark) noexcept override;
  void warn(const std::string& message) noexcept override;

  // Ends the last piece of work.
  void finish() noexcept;

 private:
  using Clock = std::chrono::steady_clock;

  void redraw(const std::string& line) const;

  bool at_terminal_;
  std::shared_ptr<spdlog::logger> log_;
  std::string what_;
  Clock::time_point began_;
  Clock::time_point shown_;
};

// For a command that cron runs, which mails all that is printed.
class QuietProgress : public runner::Progress {
 public:
  void begin(const std::string&) noexcept override {}
  void advance(std::uint64_t, std::uint64_t, const Remark&) noexcept override {}
  void warn(const std::string& message) noexcept override { print_error("", message); }
};

}  // namespace qualify::cli
