#include "qualify/host/port.hpp"

#include <ifaddrs.h>
#include <netdb.h>
#include <netinet/in.h>
#include <unistd.h>

#include <array>
#include <boost/algorithm/string/predicate.hpp>
#include <cstring>
#include <set>
#include <system_error>

#include "procfs.hpp"
#include "qualify/base/text.hpp"
#include "qualify/host/machine.hpp"

namespace qualify::host {
namespace {

// IPv6, or IPv4 in its mapped form, ::ffff:a.b.c.d.
using Address = std::array<std::uint8_t, 16>;
constexpr Address any_v6{};
constexpr Address loopback_v6{0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 1};
constexpr Address any_v4{0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0xff, 0xff, 0, 0, 0, 0};
constexpr Address loopback_v4{0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0xff, 0xff, 127, 0, 0, 1};
constexpr std::size_t v4_offset = 12;

bool is_v4(const Address& address) {
  return std::equal(any_v4.begin(), any_v4.begin() + v4_offset, address.begin());
}

std::optional<Address> address_of(const sockaddr* socket) {
  Address address = any_v4;
  if (socket != nullptr && socket->sa_family == AF_INET) {
    std::memcpy(&address[v4_offset], &reinterpret_cast<const sockaddr_in*>(socket)->sin_addr, 4);
    return address;
  }
  if (socket != nullptr && socket->sa_family == AF_INET6) {
    std::memcpy(address.data(), &reinterpret_cast<const sockaddr_in6*>(socket)->sin6_addr, 16);
    return address;
  }
  return std::nullopt;
}

// Every address that a client might connect to.
std::set<Address> destinations_of(std::string host) {
  // libcurl answers these names itself, whatever the resolver would say.
  if (host == "localhost" || host.ends_with(".localhost")) {
    return {loopback_v4, loopback_v6};
  }
  if (host.starts_with('[') && host.ends_with(']')) {
    host = host.substr(1, host.size() - 2);
  }
  addrinfo* found = nullptr;
  if (::getaddrinfo(host.c_str(), nullptr, nullptr, &found) != 0) {
    return {};
  }
  std::set<Address> addresses;
  for (const addrinfo* entry = found; entry != nullptr; entry = entry->ai_next) {
    if (const auto address = address_of(entry->ai_addr)) {
      const bool unspecified = *address == any_v4 || *address == any_v6;
      const Address& loopback = is_v4(*address) ? loopback_v4 : loopback_v6;
      addresses.insert(unspecified ? loopback : *address);
    }
  }
  ::freeaddrinfo(found);
  return addresses;
}

bool is_own_address(const Address& address) {
  if (address == loopback_v6 || (is_v4(address) && address[v4_offset] == 127)) {
    return true;
  }
  ifaddrs* interfaces = nullptr;
  if (::getifaddrs(&interfaces) != 0) {
    return false;
  }
  bool found = false;
  for (const ifaddrs* entry = interfaces; entry != nullptr; entry = entry->ifa_next) {
    found = found || address_of(entry->ifa_addr) == address;
  }
  ::freeifaddrs(interfaces);
  return found;
}

bool are_own_addresses(const std::set<Address>& addresses) {
  return !addresses.empty() && std::ranges::all_of(addresses, is_own_address);
}

// The kernel prints an address as 32-bit words in the host's byte order.
Address parse_table_address(std::string_view hex) {
  Address address = any_v4;
  const std::size_t words = std::min<std::size_t>(hex.size() / 8, 4);
  for (std::size_t index = 0; index < words; ++index) {
    const auto word = parse_integer<std::uint32_t>(hex.substr(index * 8, 8), 16).value_or(0);
    std::memcpy(&address[(4 - words + index) * 4], &word, 4);
  }
  return address;
}

// The sockets that listen on a port, named as in /proc/PID/fd, by the address they are bound to.
std::map<Address, std::set<std::string>> listeners_on(std::uint16_t port) {
  constexpr std::string_view listening = "0A";
  std::map<Address, std::set<std::string>> listeners;
  for (const char* table : {"/proc/net/tcp", "/proc/net/tcp6"}) {
    for (const std::string& line : split(read_or_empty(table), '\n')) {
      const std::vector<std::string> fields = words_of(line);
      if (fields.size() < 10 || fields[3] != listening) {
        continue;
      }
      const std::vector<std::string> local = split(fields[1], ':');
      if (parse_integer<std::uint16_t>(local.back(), 16) == port) {
        listeners[parse_table_address(local.front())].insert("socket:[" + fields[9] + "]");
      }
    }
  }
  return listeners;
}

// As in the kernel, the most specific bind takes the connection.
std::set<std::string> answering_sockets(const std::set<Address>& destinations, std::uint16_t port) {
  const auto listeners = listeners_on(port);
  std::set<std::string> sockets;
  for (const Address& destination : destinations) {
    for (const Address& bound : {destination, is_v4(destination) ? any_v4 : any_v6, any_v6}) {
      if (const auto found = listeners.find(bound); found != listeners.end()) {
        sockets.insert(found->second.begin(), found->second.end());
        break;
      }
    }
  }
  return sockets;
}

PortOwner holders_of(const std::set<std::string>& sockets) {
  if (sockets.empty()) {
    return {PortOwner::State::closed};
  }
  std::set<std::string> unclaimed = sockets;
  std::vector<ProcessId> holders;
  for (const ProcessStatus& process : running_processes()) {
    bool holds = false;
    for (const OpenDescriptor& descriptor : open_descriptors(process.id.pid)) {
      holds = holds || sockets.contains(descriptor.target);
      unclaimed.erase(descriptor.target);
    }
    if (holds) {
      holders.push_back(process.id);
    }
  }
  // Under socket activation, init keeps a copy of the socket that it handed to the server.
  if (holders.size() > 1 && trim(read_or_empty("/proc/1/comm")) == "systemd") {
    std::erase_if(holders, [](ProcessId id) { return id.pid == 1; });
  }
  std::ranges::stable_sort(holders, {}, &ProcessId::started);
  return unclaimed.empty() ? PortOwner{PortOwner::State::found, holders}
                           : PortOwner{PortOwner::State::hidden};
}

}  // namespace

bool PortOwner::belongs_to_tree(const std::string& tag) const {
  const std::vector<ProcessId> members = tree_members(tag);
  return state == State::found &&
         std::ranges::all_of(processes, [&](ProcessId id) { return has(members, id); });
}

bool PortOwner::started_since(BootTicks moment) const {
  return state == State::found &&
         std::ranges::all_of(processes, [&](ProcessId id) { return id.started >= moment; });
}

PortOwner find_port_owner(const Endpoint& endpoint) {
  const std::set<Address> destinations = destinations_of(endpoint.host);
  if (!are_own_addresses(destinations)) {
    return {PortOwner::State::remote};
  }
  const auto look = [&] { return holders_of(answering_sockets(destinations, endpoint.port)); };
  // A socket that closes or changes hands during the search looks hidden, but only once.
  const PortOwner owner = look();
  return owner.state == PortOwner::State::hidden ? look() : owner;
}

bool is_this_host(const std::string& name) {
  return boost::iequals(name, host_name()) || are_own_addresses(destinations_of(name));
}

bool is_same_host(const std::string& one, const std::string& other) {
  if (boost::iequals(one, other) || (is_this_host(one) && is_this_host(other))) {
    return true;
  }
  const std::set<Address> addresses = destinations_of(one);
  return std::ranges::any_of(destinations_of(other),
                             [&](const Address& address) { return addresses.contains(address); });
}

std::uint16_t free_loopback_port() {
  sockaddr_in address{.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
  auto* const generic = reinterpret_cast<sockaddr*>(&address);
  socklen_t length = sizeof address;
  const int probe = ::socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
  const bool bound = probe >= 0 && ::bind(probe, generic, length) == 0 &&
                     ::getsockname(probe, generic, &length) == 0;
  const int cause = errno;
  ::close(probe);
  if (!bound) {
    throw std::system_error(cause, std::generic_category(), "cannot find a free port on 127.0.0.1");
  }
  return ntohs(address.sin_port);
}

}  // namespace qualify::host
