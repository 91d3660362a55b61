#include "qualify/runner/signals.hpp"

#include <atomic>
#include <csignal>

namespace qualify::runner {
namespace {

std::atomic<int> first_signal = 0;

void note_signal(int number) {
  int none = 0;
  first_signal.compare_exchange_strong(none, number);
}

void handle(int number, void (*handler)(int)) {
  struct sigaction action = {};
  action.sa_handler = handler;
  action.sa_flags = SA_RESTART;
  ::sigaction(number, &action, nullptr);
}

}  // namespace

void catch_signals() {
  for (const int number : {SIGINT, SIGTERM, SIGQUIT}) {
    handle(number, note_signal);
  }
  // Under nohup, a lost terminal is meant to change nothing.
  struct sigaction hang_up = {};
  ::sigaction(SIGHUP, nullptr, &hang_up);
  if (hang_up.sa_handler != SIG_IGN) {
    handle(SIGHUP, note_signal);
  }
  // A closed pipe or a file size limit becomes a failed write. Ctrl-Z would freeze the trial with
  // the incumbent down.
  for (const int number : {SIGPIPE, SIGXFSZ, SIGTSTP}) {
    handle(number, SIG_IGN);
  }
}

int caught_signal() {
  return first_signal;
}

}  // namespace qualify::runner
