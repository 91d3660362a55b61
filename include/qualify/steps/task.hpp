// A coroutine, so that a step reads as the conversation that it is, yet stays a state machine.
//
// g++ 12 destroys a braced temporary, or one that ?: makes, twice when it stands inside a co_await
// expression. Give a struct a name first, and let a lambda in such an expression capture by
// reference only.
#pragma once

#include <coroutine>
#include <exception>
#include <optional>
#include <utility>

namespace qualify::steps {

template <typename T>
struct TaskResult {
  std::optional<T> value;
  void return_value(T result) { value.emplace(std::move(result)); }
  T take() { return std::move(*value); }
};

template <>
struct TaskResult<void> {
  void return_void() {}
  void take() {}
};

// Begins when it is awaited or started. Destroying it abandons its work.
template <typename T = void>
class [[nodiscard]] Task {
 public:
  struct promise_type : TaskResult<T> {
    struct WakeWaiter : std::suspend_always {
      std::coroutine_handle<> await_suspend(std::coroutine_handle<promise_type> self) noexcept {
        return self.promise().waiter;
      }
    };

    std::coroutine_handle<> waiter = std::noop_coroutine();
    std::exception_ptr error;

    Task get_return_object() { return Task(Handle::from_promise(*this)); }
    std::suspend_always initial_suspend() noexcept { return {}; }
    WakeWaiter final_suspend() noexcept { return {}; }
    void unhandled_exception() { error = std::current_exception(); }
  };

  Task(Task&& other) noexcept
      : handle_(std::exchange(other.handle_, nullptr)), started_(other.started_) {}
  ~Task() {
    if (handle_) {
      handle_.destroy();
    }
  }

  void start() {
    if (!std::exchange(started_, true)) {
      handle_.resume();
    }
  }

  bool done() const { return handle_.done(); }

  // Running the task here, not by a transfer from await_suspend, keeps the stack flat over a long
  // run of tasks that never wait.
  bool await_ready() {
    start();
    return done();
  }
  void await_suspend(std::coroutine_handle<> waiter) { handle_.promise().waiter = waiter; }
  T await_resume() {
    if (handle_.promise().error) {
      std::rethrow_exception(handle_.promise().error);
    }
    return handle_.promise().take();
  }

 private:
  using Handle = std::coroutine_handle<promise_type>;
  explicit Task(Handle handle) : handle_(handle) {}

  Handle handle_;
  bool started_ = false;
};

}  // namespace qualify::steps
