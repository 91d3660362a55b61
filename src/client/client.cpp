#include "qualify/client/client.hpp"

#include <pthread.h>
#include <sys/resource.h>

#include <algorithm>
#include <condition_variable>
#include <csignal>
#include <deque>
#include <functional>
#include <future>
#include <map>
#include <mutex>
#include <set>
#include <thread>
#include <unordered_map>

#include "reactor.hpp"
#include "transfer.hpp"

namespace qualify::client {
namespace {

void allow_connections(std::size_t count) {
  constexpr std::size_t for_everything_else = 256;
  allow_open_files(2 * count + for_everything_else);  // one may try IPv4 and IPv6 at once
}

// A thread inherits its mask. With every signal blocked, a closed socket raises no SIGPIPE, and
// Ctrl-C reaches a thread that acts on it.
std::thread thread_without_signals(std::function<void()> run) {
  sigset_t all;
  sigset_t before;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &before);
  const auto restore = [](sigset_t* mask) { pthread_sigmask(SIG_SETMASK, mask, nullptr); };
  const std::unique_ptr<sigset_t, decltype(restore)> restorer(&before, restore);
  return std::thread(std::move(run));
}

}  // namespace

class Client::Loop {
 public:
  using Deliver = std::function<void(Recorded)>;

  Loop() : thread_(thread_without_signals([this] { run(); })) {}
  Loop(const Loop&) = delete;
  Loop& operator=(const Loop&) = delete;

  ~Loop() {
    post([this] {
      cancel_everything();
      stopping_ = true;
    });
    thread_.join();
  }

  std::int64_t now_us() const { return clock_.now_us(); }

  void submit(Request request, Deliver deliver) {
    const std::int64_t due_us = std::max<std::int64_t>(request.not_before_us.value_or(now_us()), 0);
    post([this, due_us, job = Waiting{std::move(request), std::move(deliver)}]() mutable {
      waiting_.emplace(due_us, std::move(job));
    });
  }

  void cancel_all() {
    post([this] { cancel_everything(); });
  }

  void complete(std::uint64_t id, Recorded recorded) {
    {
      const std::lock_guard lock(mutex_);
      completions_.emplace_back(id, std::move(recorded));
    }
    completed_.notify_one();
  }

  std::optional<Completion> next(std::chrono::microseconds wait) {
    constexpr std::chrono::microseconds longest = std::chrono::years(10);  // or the sum overflows
    std::unique_lock lock(mutex_);
    if (!completed_.wait_for(lock, std::min(wait, longest),
                             [this] { return !completions_.empty(); })) {
      return std::nullopt;
    }
    const auto [id, recorded] = std::move(completions_.front());
    completions_.pop_front();
    lock.unlock();
    return Completion{id, recorded.unpack()};
  }

 private:
  struct Waiting {
    Request request;
    Deliver deliver;
  };

  struct Active {
    std::unique_ptr<Transfer> transfer;
    Deliver deliver;
    std::int64_t check_us = 0;
  };

  // Commands run in order, so a cancellation spares what is submitted after it.
  void post(std::function<void()> command) {
    {
      const std::lock_guard lock(mutex_);
      commands_.push_back(std::move(command));
    }
    reactor_.wake();
  }

  void run() {
    while (!stopping_) {
      reactor_.run_once(next_due_us());
      run_commands();
      while (!checks_.empty() && checks_.begin()->first <= now_us()) {
        check(checks_.begin()->second);
      }
      // One at a time, so that a burst of starts neither holds up reads nor counts as latency.
      if (!waiting_.empty() && waiting_.begin()->first <= now_us()) {
        start_next();
      }
    }
  }

  void run_commands() {
    std::vector<std::function<void()>> commands;
    {
      const std::lock_guard lock(mutex_);
      commands.swap(commands_);
    }
    for (const auto& command : commands) {
      command();
    }
  }

  std::optional<std::int64_t> next_due_us() const {
    if (checks_.empty()) {
      return waiting_.empty() ? std::nullopt : std::optional(waiting_.begin()->first);
    }
    const std::int64_t check_us = checks_.begin()->first;
    return waiting_.empty() ? check_us : std::min(check_us, waiting_.begin()->first);
  }

  void start_next() {
    auto job = waiting_.extract(waiting_.begin());
    allow_connections(active_.size() + 1);
    auto transfer = std::make_unique<Transfer>(std::move(job.mapped().request), job.key(), clock_);
    CURL* const handle = transfer->handle();
    if (!transfer->recording().ended() && !reactor_.add(handle)) {
      transfer->take_result(CURLE_FAILED_INIT);
    }
    active_.emplace(handle, Active{std::move(transfer), std::move(job.mapped().deliver)});
    check(handle);
    // Its latency counts from now, so it does not wait behind the reads of the other streams.
    reactor_.run_timer();
  }

  void check(CURL* handle) {
    Active& active = active_.at(handle);
    Recording& recording = active.transfer->recording();
    checks_.erase({active.check_us, handle});
    active.check_us = recording.enforce_limits(now_us());
    checks_.emplace(active.check_us, handle);
    if (recording.ended()) {
      finish(handle);
    }
  }

  void finish(CURL* handle) {
    const auto entry = active_.extract(handle);
    const Active& active = entry.mapped();
    checks_.erase({active.check_us, handle});
    Recorded recorded = active.transfer->finish();
    reactor_.remove(handle);
    active.deliver(std::move(recorded));
  }

  void cancel_everything() {
    while (!active_.empty()) {
      active_.begin()->second.transfer->recording().end(protocol::Ending::cancelled);
      finish(active_.begin()->first);
    }
    for (const auto& [due_us, job] : waiting_) {
      job.deliver(
          {{.scheduled_us = due_us, .sent_us = due_us, .ending = protocol::Ending::cancelled}});
    }
    waiting_.clear();
  }

  Clock clock_;

  std::mutex mutex_;
  std::condition_variable completed_;
  std::vector<std::function<void()>> commands_;
  std::deque<std::pair<std::uint64_t, Recorded>> completions_;

  // Only the loop's thread touches these.
  std::multimap<std::int64_t, Waiting> waiting_;  // by due time, then in order of submission
  std::unordered_map<CURL*, Active> active_;
  std::set<std::pair<std::int64_t, CURL*>> checks_;
  bool stopping_ = false;
  Reactor reactor_{clock_, [this](CURL* handle, CURLcode result) {
                     active_.at(handle).transfer->take_result(result);
                     finish(handle);
                   }};

  std::thread thread_;
};

// Servers that are started later inherit the limit, so it rises only when it must.
std::uint64_t allow_open_files(std::uint64_t needed) {
  rlimit limit{};
  if (getrlimit(RLIMIT_NOFILE, &limit) == 0 && limit.rlim_cur < needed) {
    limit.rlim_cur = std::min<rlim_t>(limit.rlim_max, 2 * needed);
    setrlimit(RLIMIT_NOFILE, &limit);
  }
  return limit.rlim_cur;
}

Limits limits_within(std::chrono::milliseconds total) {
  return {.connect = total, .first_token = total, .between_tokens = total, .total = total};
}

Client::Client() : loop_(std::make_unique<Loop>()) {}

Client::~Client() = default;

void Client::submit(std::uint64_t id, Request request) {
  loop_->submit(std::move(request), [loop = loop_.get(), id](Recorded recorded) {
    loop->complete(id, std::move(recorded));
  });
}

std::optional<Completion> Client::next(std::chrono::microseconds wait) {
  return loop_->next(wait);
}

void Client::cancel_all() {
  loop_->cancel_all();
}

protocol::Exchange Client::fetch(Request request) {
  const auto result = std::make_shared<std::promise<Recorded>>();
  std::future<Recorded> future = result->get_future();
  loop_->submit(std::move(request),
                [result](Recorded recorded) { result->set_value(std::move(recorded)); });
  return future.get().unpack();
}

std::int64_t Client::now_us() const {
  return loop_->now_us();
}

}  // namespace qualify::client
