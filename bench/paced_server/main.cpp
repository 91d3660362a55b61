// A chat server that sends each token at a set time, and remembers when it really did.
//
//   paced_server FIRST_TOKEN_MS GAP_MS [SLOTS]
//
// It prints its port on 127.0.0.1, and serves until killed. Past SLOTS at once, requests queue.
// GET /truth gives, and forgets, the true times of the streams so far. A request's arrival is the
// kernel's timestamp, so a delay in this process counts as the server's and not as the client's.
#include <fmt/format.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <re2/re2.h>
#include <sys/epoll.h>
#include <sys/socket.h>
#include <unistd.h>

#include <array>
#include <chrono>
#include <cstdint>
#include <cstring>
#include <deque>
#include <iostream>
#include <optional>
#include <set>
#include <span>
#include <system_error>
#include <unordered_map>
#include <utility>
#include <vector>

#include "replies.hpp"

namespace qualify::bench {
namespace {

using Clock = std::chrono::system_clock;  // that of the kernel's timestamps
using Milliseconds = std::chrono::duration<double, std::milli>;

int checked(int result) {
  if (result < 0) {
    throw std::system_error(errno, std::generic_category());
  }
  return result;
}

struct Peer {
  std::string received;
  std::optional<Reply> reply;
  Clock::time_point arrived;
  Clock::time_point first_token;
  Clock::time_point due;
};

// False once the peer has hung up.
bool receive(int socket, Peer& peer) {
  std::array<char, 65536> bytes;
  alignas(cmsghdr) std::array<char, CMSG_SPACE(sizeof(timespec))> control;
  iovec room{bytes.data(), bytes.size()};
  msghdr message{.msg_iov = &room,
                 .msg_iovlen = 1,
                 .msg_control = control.data(),
                 .msg_controllen = control.size()};
  const ssize_t count = recvmsg(socket, &message, 0);
  if (count <= 0) {
    return false;
  }
  peer.received.append(bytes.data(), count);
  peer.arrived = Clock::now();
  if (const cmsghdr* stamp = CMSG_FIRSTHDR(&message)) {
    timespec at{};
    std::memcpy(&at, CMSG_DATA(stamp), sizeof at);
    peer.arrived = Clock::from_time_t(at.tv_sec) + std::chrono::nanoseconds(at.tv_nsec);
  }
  return true;
}

bool is_whole_request(std::string_view text) {
  static const RE2 length(R"((?i)\r\ncontent-length: *(\d+))");
  const std::size_t head = text.find("\r\n\r\n");
  std::size_t body = 0;
  RE2::PartialMatch(text.substr(0, head), length, &body);
  return head != std::string_view::npos && text.size() >= head + 4 + body;
}

// A peer that has gone shows itself at the next read.
void send_all(int socket, std::string_view bytes) {
  send(socket, bytes.data(), bytes.size(), MSG_NOSIGNAL);
}

class Server {
 public:
  Server(Milliseconds first_token, Milliseconds gap, std::size_t slots)
      : slots_(slots),
        first_token_(std::chrono::round<Clock::duration>(first_token)),
        gap_(std::chrono::round<Clock::duration>(gap)) {}

  int listen_on_a_free_port() {
    const int on = 1;  // Accepted sockets inherit both options.
    checked(setsockopt(listener_, SOL_SOCKET, SO_TIMESTAMPNS, &on, sizeof on));
    checked(setsockopt(listener_, IPPROTO_TCP, TCP_NODELAY, &on, sizeof on));
    sockaddr_in address{.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    socklen_t size = sizeof address;
    checked(bind(listener_, reinterpret_cast<sockaddr*>(&address), size));
    checked(listen(listener_, SOMAXCONN));
    checked(getsockname(listener_, reinterpret_cast<sockaddr*>(&address), &size));
    watch(listener_);
    return ntohs(address.sin_port);
  }

  void serve_once() {
    std::array<epoll_event, 64> events;
    const auto wait = std::chrono::ceil<std::chrono::milliseconds>(
        schedule_.empty() ? std::chrono::hours(1) : schedule_.begin()->first - Clock::now());
    const int ready = epoll_wait(epoll_, events.data(), events.size(),
                                 std::max(static_cast<int>(wait.count()), 0));
    for (const epoll_event& event : std::span(events).first(std::max(ready, 0))) {
      if (event.data.fd == listener_) {
        watch(checked(accept(listener_, nullptr, nullptr)));
      } else {
        read_from(event.data.fd);
      }
    }
    const Clock::time_point now = Clock::now();
    while (!schedule_.empty() && schedule_.begin()->first <= now) {
      write_to(schedule_.extract(schedule_.begin()).value().second);
    }
  }

 private:
  void watch(int socket) const {
    epoll_event event{.events = EPOLLIN, .data = {.fd = socket}};
    checked(epoll_ctl(epoll_, EPOLL_CTL_ADD, socket, &event));
  }

  void read_from(int socket) {
    Peer& peer = peers_[socket];
    if (!receive(socket, peer)) {
      schedule_.erase({peer.due, socket});
      std::erase(queue_, socket);
      peers_.erase(socket);
      close(socket);
      admit(Clock::now());
    } else if (is_whole_request(peer.received)) {
      answer(socket, peer, std::exchange(peer.received, {}));
    }
  }

  void answer(int socket, Peer& peer, const std::string& request) {
    if (request.starts_with("GET /truth")) {
      send_all(socket, whole_response(
                           fmt::format(R"({{"most_at_once":{},"tokens":{},"streams":[{}]}})",
                                       std::exchange(most_at_once_, 0), std::exchange(tokens_, 0),
                                       fmt::join(std::exchange(truths_, {}), ","))));
    } else if (!request.starts_with("POST /v1/chat/completions")) {
      send_all(socket, whole_response(R"({"object":"list","data":[{"id":"paced"}]})"));
    } else {
      if (peer.reply.emplace(request, random_).streamed()) {
        send_all(socket, Reply::stream_head());
      }
      queue_.push_back(socket);
      admit(peer.arrived);
    }
  }

  void admit(Clock::time_point at) {
    for (; !queue_.empty() && schedule_.size() < slots_; queue_.pop_front()) {
      Peer& peer = peers_.at(queue_.front());
      schedule_.emplace(peer.due = std::max(at, peer.arrived) + first_token_, queue_.front());
      most_at_once_ = std::max(most_at_once_, schedule_.size());
    }
  }

  void write_to(int socket) {
    Peer& peer = peers_.at(socket);
    Reply& reply = *peer.reply;
    const std::string bytes = reply.streamed() ? reply.next_chunk() : reply.whole();
    const Clock::time_point now = Clock::now();
    send_all(socket, bytes);
    peer.first_token = reply.tokens() == 1 ? now : peer.first_token;
    if (reply.has_more()) {
      schedule_.emplace(peer.due += gap_, socket);
      return;
    }
    tokens_ += reply.tokens();
    admit(peer.due);
    if (reply.streamed()) {
      truths_.push_back(fmt::format(R"({{"ttft_ms":{},"decode_ms":{},"tokens":{}}})",
                                    Milliseconds(peer.first_token - peer.arrived).count(),
                                    Milliseconds(now - peer.first_token).count(), reply.tokens()));
    }
  }

  std::size_t slots_;
  std::deque<int> queue_;
  Clock::duration first_token_;
  Clock::duration gap_;
  int listener_ = checked(socket(AF_INET, SOCK_STREAM, 0));
  int epoll_ = checked(epoll_create1(0));
  std::mt19937 random_;
  std::unordered_map<int, Peer> peers_;
  std::set<std::pair<Clock::time_point, int>> schedule_;
  std::vector<std::string> truths_;
  std::size_t tokens_ = 0;
  std::size_t most_at_once_ = 0;
};

}  // namespace
}  // namespace qualify::bench

int main(int count, char** arguments) try {
  using qualify::bench::Milliseconds;
  if (count != 3 && count != 4) {
    throw std::invalid_argument("usage: paced_server FIRST_TOKEN_MS GAP_MS [SLOTS]");
  }
  qualify::bench::Server server(Milliseconds(std::stod(arguments[1])),
                                Milliseconds(std::stod(arguments[2])),
                                count == 4 ? std::stoul(arguments[3]) : SIZE_MAX);
  std::cout << server.listen_on_a_free_port() << std::endl;
  while (true) {
    server.serve_once();
  }
} catch (const std::exception& error) {
  std::cerr << "paced_server: " << error.what() << '\n';
  return 1;
}
