#include "context.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cstdlib>
#include <system_error>
#include <thread>

#include "qualify/base/basics.hpp"
#include "qualify/base/file.hpp"
#include "qualify/bundle/records.hpp"
#include "qualify/runner/places.hpp"
#include "qualify/runner/signals.hpp"

namespace qualify::runner {

TrialFailure::TrialFailure(bundle::FailureObserved failure, const std::string& private_detail)
    : std::runtime_error(fmt::format("{}{}{}{}{}", failure.profile,
                                     failure.profile.empty() ? "" : " ", failure.message,
                                     private_detail.empty() ? "" : "\n", private_detail)),
      record(std::move(failure)),
      detail(private_detail) {}

bool RunContext::interrupted() const {
  return (caught_signal() != 0 || budget.spent_on() != nullptr) && !recorder.winding_down();
}

std::optional<std::int64_t> RunContext::step_time_left_us() const {
  const std::optional<double> seconds = caught_signal() != 0 ? 0 : budget.share_left();
  return seconds ? std::optional(static_cast<std::int64_t>(*seconds * 1e6)) : std::nullopt;
}

void RunContext::intend(const std::string& profile, const std::string& change) {
  changed_host = true;
  recorder.record_durably(bundle::ChangeIntended{profile, change});
}

void RunContext::save_undo() const {
  try {
    undo.save();
  } catch (const std::system_error&) {
    if (!recorder.winding_down()) {
      throw;
    }
  }
}

void RunContext::throw_if_interrupted() const {
  if (interrupted()) {
    throw Interrupted();
  }
}

bool RunContext::wait_until(double seconds, const std::function<bool()>& done) const {
  return outwait(seconds, [&] {
    throw_if_interrupted();
    return done();
  });
}

bool RunContext::outwait(double seconds, const std::function<bool()>& done) const {
  using namespace std::chrono_literals;
  const auto began = std::chrono::steady_clock::now();
  while (!done()) {
    const std::chrono::nanoseconds waited = std::chrono::steady_clock::now() - began;
    if (waited >= host::to_duration(seconds)) {
      return false;
    }
    progress.advance(0, 0);
    // So no wait is more than an eighth longer than it had to be.
    std::this_thread::sleep_for(std::clamp<std::chrono::nanoseconds>(waited / 8, 5ms, 200ms));
  }
  return true;
}

bool RunContext::ask_until(double seconds, const std::function<bool()>& done) const {
  constexpr double longest_pause = 2;
  const auto end = std::chrono::steady_clock::now() + host::to_duration(seconds);
  if (done()) {
    return true;
  }
  double pause = 0.125;
  do {
    pause = std::min(2 * pause, longest_pause);
    wait_until(pause, [] { return false; });
    if (done()) {
      return true;
    }
  } while (std::chrono::steady_clock::now() < end);
  return false;
}

host::HashOptions RunContext::hashing() const {
  return {digest_cache_file(),
          [this](std::uint64_t done, std::uint64_t total) { progress.advance(done, total); },
          [this] { return interrupted(); }};
}

bool RunContext::attempt(const std::function<void()>& work) const {
  bundle::FailureObserved failure;
  std::string detail;
  try {
    work();
    return true;
  } catch (const Interrupted&) {
    return false;
  } catch (const host::HashingCancelled&) {
    return false;
  } catch (const TrialFailure& error) {
    failure = error.record;
    detail = error.what();
  } catch (const std::system_error& error) {
    failure = {"", bundle::cause::file_error,
               "a file could not be read or written: " + error.code().message()};
    detail = error.what();
  } catch (const std::exception& error) {
    failure = {"", bundle::cause::harness_error, "qualify failed; private/errors.log says how"};
    detail = error.what();
  }
  recorder.wind_down();
  report(failure, detail);
  return false;
}

void RunContext::report(const bundle::FailureObserved& failure, const std::string& detail) const {
  progress.warn(detail);
  recorder.record(failure);
  recorder.append_private("errors.log", detail);
}

ScratchFolder::ScratchFolder(const std::string& purpose)
    : path_(absolute(fs::temp_directory_path()) / ("qualify-" + purpose + "-XXXXXX")) {
  if (::mkdtemp(path_.data()) == nullptr) {
    fail_to("make", path_);
  }
}

ScratchFolder::~ScratchFolder() {
  std::error_code left_behind;
  fs::remove_all(path_, left_behind);
}

}  // namespace qualify::runner
