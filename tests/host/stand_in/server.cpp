// A process that looks like a model server from outside, and answers nothing. It takes its orders
// from the environment, which leaves its arguments free for tests:
//
//   LISTEN_HOST, LISTEN_PORT   listen there, with SO_REUSEPORT
//   MAP, MAP_CODE, MAP_STATE   map that file for reading, executing or writing, and close it
//   HOLD                       keep that file open for reading
//   PRIVATE                    refuse inspection, as another user's process would
//   TITLE                      write that over its arguments
//   FORK                       fork a worker that shares the socket
//   RUNNER                     start itself as a worker: runner --model $RUNNER --port PID
//   RUNNER_PROGRAM             start that program as the worker instead
//
// Each process prints "ready" once it has done all that.
#include <fcntl.h>
#include <netdb.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <string>

namespace {

void require(bool succeeded, const char* action) {
  if (!succeeded) {
    std::perror(action);
    std::exit(1);
  }
}

void listen_on(const char* host, const char* port) {
  const addrinfo hints{.ai_flags = AI_NUMERICHOST, .ai_socktype = SOCK_STREAM};
  addrinfo* address = nullptr;
  require(getaddrinfo(host, port, &hints, &address) == 0, host);
  const int listener = socket(address->ai_family, SOCK_STREAM | SOCK_CLOEXEC, 0);
  const int on = 1;
  setsockopt(listener, SOL_SOCKET, SO_REUSEPORT, &on, sizeof on);
  require(bind(listener, address->ai_addr, address->ai_addrlen) == 0, "bind");
  require(listen(listener, 1) == 0, "listen");
  freeaddrinfo(address);
}

void map_if_asked(const char* variable, int protection) {
  if (const char* path = std::getenv(variable)) {
    const int file = open(path, (protection & PROT_WRITE) != 0 ? O_RDWR : O_RDONLY);
    const off_t size = lseek(file, 0, SEEK_END);
    require(mmap(nullptr, size, protection, MAP_SHARED | MAP_POPULATE, file, 0) != MAP_FAILED,
            path);
    close(file);
  }
}

}  // namespace

int main(int count, char** arguments) {
  if (const char* host = std::getenv("LISTEN_HOST")) {
    listen_on(host, std::getenv("LISTEN_PORT"));
  }
  map_if_asked("MAP", PROT_READ);
  map_if_asked("MAP_CODE", PROT_READ | PROT_EXEC);
  map_if_asked("MAP_STATE", PROT_READ | PROT_WRITE);
  if (const char* path = std::getenv("HOLD")) {
    require(open(path, O_RDONLY) >= 0, path);
  }
  if (std::getenv("PRIVATE")) {
    prctl(PR_SET_DUMPABLE, 0);
  }
  if (const char* title = std::getenv("TITLE")) {
    const char* end = arguments[count - 1] + std::strlen(arguments[count - 1]);
    std::strncpy(arguments[0], title, end - arguments[0]);
  }
  if (std::getenv("FORK")) {
    require(fork() >= 0, "fork");
  }
  if (const char* model = std::getenv("RUNNER"); model && fork() == 0) {
    char* no_environment[] = {nullptr};
    const char* other = std::getenv("RUNNER_PROGRAM");
    execle(other != nullptr ? other : arguments[0], arguments[0], "runner", "--model", model,
           "--port", std::to_string(getpid()).c_str(), nullptr, no_environment);
    require(false, "exec");
  }
  require(write(STDOUT_FILENO, "ready\n", 6) == 6, "write");
  alarm(120);  // in case the test that should end it is killed
  pause();
}
