// Who would answer a connection. Nothing here connects: it reads the kernel's socket tables.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "qualify/host/process_tree.hpp"

namespace qualify::host {

struct Endpoint {
  std::string host;  // a name or an address; IPv6 with or without brackets
  std::uint16_t port = 0;
};

struct PortOwner {
  enum class State {
    remote,  // the name is not this host's, or does not resolve
    closed,  // nobody listens
    hidden,  // a listener belongs to a process that we may not inspect
    found,
  };
  State state = State::closed;
  // Oldest first. Several with SO_REUSEPORT, or when workers share their parent's socket.
  std::vector<ProcessId> processes;

  // Both are false unless the state is `found` and they hold for every process, so a port shared
  // with an old server is never the candidate's.
  bool belongs_to_tree(const std::string& tag) const;
  bool started_since(BootTicks moment) const;
};

PortOwner find_port_owner(const Endpoint& endpoint);

// Whether the name or address is this host's.
bool is_this_host(const std::string& name);
// Whether two names or addresses are of one host, as far as the resolver shows.
bool is_same_host(const std::string& one, const std::string& other);

// A port on 127.0.0.1 that was free a moment ago.
std::uint16_t free_loopback_port();

}  // namespace qualify::host
