#pragma once

#include <gmock/gmock.h>
#include <linux/capability.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <list>
#include <thread>

#include "qualify/base/digest.hpp"
#include "qualify/base/file.hpp"
#include "qualify/host/observe.hpp"
#include "support/scratch_folder.hpp"

namespace qualify::host {

using namespace std::chrono_literals;
using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;
using testing::SizeIs;

using Words = std::vector<std::string>;
using Variables = std::map<std::string, std::string>;

inline bool eventually(const std::function<bool()>& condition) {
  const auto deadline = std::chrono::steady_clock::now() + 20s;
  while (!condition()) {
    if (std::chrono::steady_clock::now() > deadline) {
      return false;
    }
    std::this_thread::sleep_for(2ms);
  }
  return true;
}

// The message of what `action` throws.
inline std::string error_of(const std::function<void()>& action) {
  try {
    action();
  } catch (const std::exception& error) {
    return error.what();
  }
  return "nothing was thrown";
}

inline bundle::FileIdentity identity_of(std::string_view bytes) {
  return {sha256(bytes), bytes.size()};
}

// Start times count in hundredths of a second, and file times lag by as much.
inline void let_the_clock_tick() {
  std::this_thread::sleep_for(40ms);
}

// Lets a test that runs as root see what an ordinary user sees.
class WithoutCapabilities {
 public:
  WithoutCapabilities(std::initializer_list<int> capabilities) {
    syscall(SYS_capget, &header_, before_.data());
    auto reduced = before_;
    for (const int capability : capabilities) {
      reduced.at(CAP_TO_INDEX(capability)).effective &= ~CAP_TO_MASK(capability);
    }
    syscall(SYS_capset, &header_, reduced.data());
  }
  ~WithoutCapabilities() { syscall(SYS_capset, &header_, before_.data()); }

 private:
  __user_cap_header_struct header_{_LINUX_CAPABILITY_VERSION_3, 0};
  std::array<__user_cap_data_struct, 2> before_{};
};

class HostTest : public testing::Test {
 protected:
  std::filesystem::path path(const std::string& name) const { return scratch.path() / name; }

  std::filesystem::path write_program(const std::string& name, const std::string& text) const {
    std::filesystem::permissions(scratch.write(name, text), std::filesystem::perms::owner_all);
    return path(name);
  }

  Command shell(const std::string& script) const {
    return {.arguments = {"sh", "-c", script}, .folder = scratch.path(), .log = path("log")};
  }

  bool logs_lines(std::ptrdiff_t count) const {
    return eventually([&] { return std::ranges::count(read_file(path("log")), '\n') >= count; });
  }

  // Starts stand_in/server.cpp on `port`, and waits until it is ready.
  Child& serve(Words arguments = {}, Variables orders = {}) {
    arguments.insert(arguments.begin(), program);
    orders.insert({{"LISTEN_HOST", "127.0.0.1"}, {"LISTEN_PORT", std::to_string(port)}});
    return launch({arguments, scratch.path(), orders},
                  orders.contains("FORK") || orders.contains("RUNNER") ? 2 : 1);
  }

  Child& launch(Command command, std::ptrdiff_t ready_lines) {
    command.log = path("log");
    std::filesystem::remove(command.log);
    Child& server = servers.emplace_back(command);
    EXPECT_TRUE(logs_lines(ready_lines));
    EXPECT_THAT(read_file(command.log), testing::StartsWith("ready"));
    return server;
  }

  test::ScratchFolder scratch;
  std::string program = STAND_IN_SERVER;
  std::uint16_t port = free_loopback_port();
  std::list<Child> servers;
};

class ObservingTest : public HostTest {
 protected:
  ObservedIdentity observe(const ObservedIdentity& earlier = {}) const {
    return observe_identity({.endpoint = {"127.0.0.1", port},
                             .files = declared,
                             .salt = salt,
                             .earlier_sidecar = earlier.sidecar,
                             .hashing = {.cache = path("digests")}});
  }

  // In place of the server that ran before, and on another port.
  ObservedIdentity restart(const Words& arguments, const Variables& orders = {},
                           const ObservedIdentity& earlier = {}) {
    servers.clear();
    port = free_loopback_port();
    serve(arguments, orders);
    return observe(earlier);
  }

  std::vector<std::filesystem::path> declared;
  std::string salt = "salt";
};

}  // namespace qualify::host
