#include "terminal_progress.hpp"

#include <spdlog/async.h>
#include <spdlog/pattern_formatter.h>
#include <spdlog/sinks/stdout_sinks.h>
#include <spdlog/spdlog.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <cstdlib>

#include "qualify/base/text.hpp"

namespace qualify::cli {
namespace {

using namespace std::chrono_literals;

constexpr std::size_t bar_width = 20;
constexpr const char* erase_line = "\r\x1b[K";

bool can_redraw() {
  const char* kind = std::getenv("TERM");
  return ::isatty(STDERR_FILENO) == 1 && kind != nullptr && std::string_view(kind) != "dumb";
}

std::size_t terminal_width() {
  winsize size{};
  return ::ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col > 0 ? size.ws_col : 80;
}

double seconds_in(std::chrono::steady_clock::duration span) {
  return std::chrono::duration<double>(span).count();
}

}  // namespace

// The log writes from a thread of its own, and drops lines sooner than wait: a stalled pipe or a
// frozen terminal must not hold up the restoration.
TerminalProgress::TerminalProgress()
    : at_terminal_(can_redraw()),
      log_(spdlog::create_async_nb<spdlog::sinks::stderr_sink_mt>("progress")) {
  log_->set_formatter(std::make_unique<spdlog::pattern_formatter>(
      at_terminal_ ? "%v" : "%T %v", spdlog::pattern_time_type::local, at_terminal_ ? "" : "\n"));
  log_->set_error_handler([](const std::string&) {});
}

void TerminalProgress::redraw(const std::string& line) const {
  log_->info("{}{:.{}}", erase_line, line, terminal_width() - 1);
}

void TerminalProgress::begin(const std::string& what) noexcept {
  const Clock::time_point now = Clock::now();
  // At a terminal, only the work that took a noticeable time stays on the screen.
  if (at_terminal_ && !what_.empty() && now - began_ >= 500ms) {
    log_->info("{}{} ({})\n", erase_line, what_, duration_text(seconds_in(now - began_)));
  }
  what_ = printable(what);
  began_ = shown_ = now;
  if (at_terminal_) {
    redraw(what_);
  } else if (!what_.empty()) {
    log_->info(what_);
  }
}

void TerminalProgress::advance(std::uint64_t done, std::uint64_t total,
                               const Remark& remark) noexcept {
  const Clock::time_point now = Clock::now();
  if (now - shown_ < (at_terminal_ ? 100ms : 10s)) {
    return;
  }
  shown_ = now;
  const double spent = seconds_in(now - began_);
  std::string state = duration_text(spent) + " so far";
  if (done > 0 && done <= total) {
    const double share = static_cast<double>(done) / static_cast<double>(total);
    const std::string bar = std::string(done * bar_width / total, '#');
    // The first requests meet a cold server, and would make the rest look far too long.
    const bool has_a_pace = share >= 0.2 || now - began_ >= 1min;
    state = fmt::format(
        "{}{:.0f}%, {}", at_terminal_ ? fmt::format("[{:.<{}}] ", bar, bar_width) : "", 100 * share,
        has_a_pace ? "about " + duration_text(spent * (1 - share) / share) + " left" : state);
  }
  if (const std::string more = remark ? remark() : ""; !more.empty()) {
    state = (total > 0 ? state + "; " : "") + printable(more);
  }
  if (at_terminal_) {
    redraw(what_ + "  " + state);
  } else {
    log_->info("{}: {}", what_, state);
  }
}

void TerminalProgress::warn(const std::string& message) noexcept {
  log_->warn("{}warning: {}{}", at_terminal_ ? erase_line : "", printable(message),
             at_terminal_ ? "\n" : "");
}

void TerminalProgress::finish() noexcept {
  begin("");
  log_.reset();
  spdlog::shutdown();
}

}  // namespace qualify::cli
