// fork and exec rather than posix_spawn, which cannot set the limit that marks a tree.
#include "spawn.hpp"

#include <fcntl.h>
#include <grp.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <system_error>

#include "qualify/base/basics.hpp"
#include "qualify/base/file.hpp"
#include "qualify/base/text.hpp"
#include "system_calls.hpp"

namespace qualify::host {
namespace {

// Made before the fork, since the child of a threaded program must not allocate.
struct ExecPlan {
  const char* program;
  const char* folder;
  std::vector<char*> arguments;
  std::vector<char*> environment;
  rlim_t tree_mark;
  const Conditions* conditions;
  const Origin* origin;
  // What becomes 0, 1 and 2, then the pipe that takes errno if the child gets no further.
  std::array<int, 4> descriptors;
};
constexpr int failure_pipe = 3;

std::vector<char*> null_terminated(std::vector<std::string>& strings) {
  std::vector<char*> pointers;
  pointers.reserve(strings.size() + 1);
  for (std::string& text : strings) {
    pointers.push_back(text.data());
  }
  pointers.push_back(nullptr);
  return pointers;
}

void reset_signals() {
  for (int signal = 1; signal < NSIG; ++signal) {
    // Ignoring first discards a Ctrl-C that arrived before we left the terminal's session.
    static_cast<void>(std::signal(signal, SIG_IGN));
    static_cast<void>(std::signal(signal, SIG_DFL));
  }
  sigset_t none;
  ::sigemptyset(&none);
  ::sigprocmask(SIG_SETMASK, &none, nullptr);
}

[[noreturn]] void report_errno_and_exit(int pipe) {
  const int cause = errno;
  [[maybe_unused]] const ssize_t written = ::write(pipe, &cause, sizeof cause);
  ::_exit(127);
}

void close_from(int first) {
  constexpr int most_before_linux_5_9 = 65536;
  if (::syscall(system_call::close_range, first, ~0U, 0) != 0) {
    for (int descriptor = first; descriptor < most_before_linux_5_9; ++descriptor) {
      ::close(descriptor);
    }
  }
}

// Another user's command and variables must not run with our privileges.
bool take_user_of(const Origin& origin) {
  return origin.user == ::geteuid() ||
         (::setgroups(origin.groups.size(), origin.groups.data()) == 0 &&
          ::setgid(origin.group) == 0 && ::setuid(origin.user) == 0);
}

[[noreturn]] void become(ExecPlan& plan) {
  ::setsid();
  rlimit limit{};
  ::getrlimit(tree_limit, &limit);
  limit.rlim_cur = plan.tree_mark;
  ::setrlimit(tree_limit, &limit);  // under a lower hard limit, the environment's mark must do
  reset_signals();

  // Out of the way first: any of them may hold a number that another is about to take.
  for (int& descriptor : plan.descriptors) {
    const int moved = ::fcntl(descriptor, F_DUPFD, failure_pipe + 1);
    if (moved < 0) {
      report_errno_and_exit(plan.descriptors[failure_pipe]);
    }
    descriptor = moved;
  }
  for (int number = 0; number <= failure_pipe; ++number) {
    ::dup3(plan.descriptors[number], number, number == failure_pipe ? O_CLOEXEC : 0);
  }
  close_from(failure_pipe + 1);
  if (plan.conditions != nullptr) {
    take_on(*plan.conditions);
  }
  if (plan.origin != nullptr) {
    ::setpriority(PRIO_PROCESS, 0, plan.conditions->nice);
  }
  if (::chdir(plan.folder) == 0 && (plan.origin == nullptr || take_user_of(*plan.origin))) {
    ::execve(plan.program, plan.arguments.data(), plan.environment.data());
  }
  report_errno_and_exit(failure_pipe);
}

// The child's pid, or minus the errno that stopped it.
pid_t fork_and_execute(ExecPlan& plan) {
  // Whoever started us may have left SIGCHLD ignored, and the kernel would drop exit statuses.
  struct sigaction on_child {};
  if (::sigaction(SIGCHLD, nullptr, &on_child) == 0 && on_child.sa_handler == SIG_IGN) {
    static_cast<void>(std::signal(SIGCHLD, SIG_DFL));
  }
  std::array<int, 2> pipe{};
  if (::pipe2(pipe.data(), O_CLOEXEC) != 0) {
    return -errno;
  }
  plan.descriptors[failure_pipe] = pipe[1];
  const SignalsBlocked blocked;
  const pid_t pid = ::fork();
  if (pid == 0) {
    become(plan);
  }
  int cause = pid < 0 ? errno : 0;
  ::close(pipe[1]);
  if (pid > 0 && ::read(pipe[0], &cause, sizeof cause) > 0) {
    ::waitpid(pid, nullptr, 0);
  }
  ::close(pipe[0]);
  return cause == 0 ? pid : -cause;
}

[[noreturn]] void fail_to_start(const Command& command, int cause, std::string_view detail = "") {
  const std::string place = command.folder.empty() ? "" : " in " + command.folder.string();
  throw std::system_error(cause, std::generic_category(),
                          fmt::format("cannot start {}{}{}", command.arguments[0], place, detail));
}

fs::path in_folder_of(const Command& command, const fs::path& path) {
  return fs::absolute(command.folder / path);
}

}  // namespace

SignalsBlocked::SignalsBlocked() {
  sigset_t all;
  ::sigfillset(&all);
  ::pthread_sigmask(SIG_SETMASK, &all, &previous_);
}

SignalsBlocked::~SignalsBlocked() {
  ::pthread_sigmask(SIG_SETMASK, &previous_, nullptr);
}

Environment environment_for(const Command& command) {
  std::vector<std::string> ours;
  for (char** entry = environ; *entry != nullptr; ++entry) {
    ours.emplace_back(*entry);
  }
  Environment environment = command.environment;
  Environment inherited = parse_environment(ours);
  if (command.origin) {
    inherited = command.origin->environment;
  } else if (command.conditions) {
    std::erase_if(inherited, [](const auto& one) { return is_given_back(one.first, one.second); });
    environment.merge(Environment(command.conditions->variables));
  }
  environment.merge(inherited);
  return environment;
}

std::optional<fs::path> find_executable(const Command& command) {
  if (command.arguments.empty() || command.arguments[0].empty()) {
    return std::nullopt;
  }
  const std::string& program = command.arguments[0];
  Environment environment = environment_for(command);
  environment.emplace("PATH", "/usr/local/bin:/usr/bin:/bin");
  const std::vector<std::string> folders =
      contains(program, '/') ? std::vector<std::string>{""} : split(environment["PATH"], ':');
  for (const fs::path folder : folders) {
    const fs::path file = in_folder_of(command, folder / program);
    std::error_code unreachable;
    if (fs::is_regular_file(file, unreachable) && ::access(file.c_str(), X_OK) == 0) {
      return file;
    }
  }
  return std::nullopt;
}

pid_t spawn(const Command& command, const std::string& tree_tag, int output) {
  if (command.arguments.empty()) {
    throw std::system_error(EINVAL, std::generic_category(), "cannot start an empty command");
  }
  // A path is tried as it is, so that the kernel says what is wrong with it.
  const auto program = contains(command.arguments[0], '/')
                           ? in_folder_of(command, command.arguments[0])
                           : find_executable(command);
  if (!program) {
    fail_to_start(command, ENOENT, ", which is not on PATH");
  }
  Environment environment = environment_for(command);
  environment[tree_variable] = tree_tag;
  auto entries = mapped(environment, [](const auto& one) { return one.first + "=" + one.second; });
  std::vector<std::string> arguments = command.arguments;
  const File input("/dev/null", O_RDONLY);
  const File log(command.log.empty() ? "/dev/null" : command.log, O_WRONLY | O_CREAT | O_APPEND,
                 0600);
  ExecPlan plan{.program = program->c_str(),
                .folder = command.folder.empty() ? "." : command.folder.c_str(),
                .arguments = null_terminated(arguments),
                .environment = null_terminated(entries),
                .tree_mark = tree_limit_value(tree_tag),
                .conditions = command.conditions ? &*command.conditions : nullptr,
                .origin = command.origin ? &*command.origin : nullptr,
                .descriptors = {input.descriptor(), output < 0 ? log.descriptor() : output,
                                log.descriptor()}};
  const pid_t pid = fork_and_execute(plan);
  if (pid < 0) {
    fail_to_start(command, -pid);
  }
  return pid;
}

}  // namespace qualify::host
